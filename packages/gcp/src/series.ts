import type { MachineType } from "@fleetkit/core"
import type { TypeTraits } from "@fleetkit/core/driver"

/** What a machine series can do. The API does not say, and where a fact is absent the cloud decides at launch. */
export interface GcpSeries {
  /** Whether it can join a compact placement policy. */
  readonly cluster?: boolean
  /** The disk types that it cannot attach. */
  readonly unsupportedDiskTypes?: readonly string[]
  /** The values of `minCpuPlatform` that it takes. */
  readonly cpuPlatforms?: readonly string[]
}

const words = (text: string): readonly string[] => text.split(" ")

const CLUSTER = words("a2 a3 a4 a4x g2 g4 c2 c2d c3 c3d c4 c4d c4n h3 h4d n2 n2d m1 m2 m3 m4 m4n z4d z4m")
const NO_CLUSTER = words("c4a e2 f1 g1 n1 n4 t2a t2d z3")
const ARM = words("a4x c4a n4a t2a")
const SHARED_CPU_QUOTA = words("e2 f1 g1 n1")

const WITHOUT_DISKS: readonly (readonly [diskTypes: readonly string[], series: readonly string[]])[] = [
  [words("pd-standard"), words("a3 c3 c3d g2 h3 m3 z3")],
  [
    words("pd-standard pd-balanced pd-ssd pd-extreme"),
    words("a4 a4x c4 c4a c4d c4n g4 h4d m4 m4n n4 n4a n4d x4 z4d z4m"),
  ],
  [words("hyperdisk-balanced hyperdisk-balanced-high-availability"), words("a2 c2 c2d e2 f1 g1 g2 n1 n2 n2d t2a t2d")],
  [words("local-ssd"), words("e2 f1 g1 h3 m2 n4 n4a n4d t2a t2d")],
]

const CPU_PLATFORMS: ReadonlyMap<string, readonly string[]> = new Map(
  Object.entries({
    a2: ["Intel Cascade Lake"],
    c2: ["Intel Cascade Lake"],
    c2d: ["AMD Milan"],
    c3: ["Intel Sapphire Rapids"],
    c3d: ["AMD Genoa"],
    c4: ["Intel Emerald Rapids", "Intel Granite Rapids"],
    c4a: [],
    c4d: ["AMD Turin"],
    e2: [],
    f1: [],
    g1: [],
    g2: ["Intel Cascade Lake"],
    h3: ["Intel Sapphire Rapids"],
    m1: ["Intel Broadwell", "Intel Skylake"],
    m2: ["Intel Cascade Lake"],
    m3: ["Intel Ice Lake"],
    n1: ["Intel Sandy Bridge", "Intel Ivy Bridge", "Intel Haswell", "Intel Broadwell", "Intel Skylake"],
    n2: ["Intel Cascade Lake", "Intel Ice Lake"],
    n2d: ["AMD Rome", "AMD Milan"],
    n4: ["Intel Emerald Rapids"],
    t2a: [],
    t2d: ["AMD Milan"],
  }),
)

/** Looks up a machine type's series. */
export type SeriesTable = (type: string) => GcpSeries

export function seriesTable(overrides: Readonly<Record<string, GcpSeries>> = {}): SeriesTable {
  return (type) => {
    const series = seriesOf(type)
    const cluster = CLUSTER.includes(series) || (series === "z3" && isMetal(type))
    const cpuPlatforms = CPU_PLATFORMS.get(series)
    return {
      ...((cluster || NO_CLUSTER.includes(series)) && { cluster }),
      ...(cpuPlatforms && { cpuPlatforms }),
      unsupportedDiskTypes: WITHOUT_DISKS.flatMap(([disks, among]) => (among.includes(series) ? disks : [])),
      ...overrides[series],
    }
  }
}

/** `n2` for `n2-standard-8`. A custom type with no prefix is an N1. */
export function seriesOf(type: string): string {
  return type.startsWith("custom-") ? "n1" : type.replace(/-.*/, "")
}

export function isArm(type: string): boolean {
  return ARM.includes(seriesOf(type))
}

const isMetal = (type: string): boolean => type.includes("-metal")
const isTpuHost = (type: string): boolean => /^(?:ct\d|tpu)/.test(type)
const isHpc = (type: string): boolean => /^h\d/.test(type)

export function bundlesGpus(type: string): boolean {
  return /^(?:a\d|g[2-9])/.test(type)
}

/** Such types need `onHostMaintenance: TERMINATE`. */
export function cannotMigrate(type: string): boolean {
  return bundlesGpus(type) || isTpuHost(type) || isHpc(type) || isMetal(type)
}

/** The types that share a vCPU quota: a series, or the old ones that all draw on plain `CPUS`. */
export function cpuFamily(type: string): string {
  const series = seriesOf(type)
  return SHARED_CPU_QUOTA.includes(series) ? "CPUS" : `${series.toUpperCase()}_CPUS`
}

/** The types that surely share a GPU quota. One series can have two models, as `a2-highgpu` and `a2-ultragpu` do. */
export function gpuFamily(type: string): string {
  return `${type.split("-", 2).join("_").toUpperCase()}_GPUS`
}

export function traitsOf({ name }: MachineType): TypeTraits {
  const takesGpus = bundlesGpus(name) || seriesOf(name) === "n1"
  return { category: categoryOf(name), families: takesGpus ? [cpuFamily(name), gpuFamily(name)] : [cpuFamily(name)] }
}

function categoryOf(type: string): TypeTraits["category"] {
  if (isMetal(type)) return "bare-metal"
  if (isTpuHost(type)) return "accelerator"
  if (isHpc(type)) return "hpc"
  return /^[net]\d/.test(seriesOf(type)) ? "general" : "specialised"
}

/** The catalog's name for an accelerator type: `A100` for `nvidia-tesla-a100`. Undefined where it is not a GPU. */
export function gpuModel(acceleratorType: string): string | undefined {
  const model = /^nvidia-(?:tesla-)?(.+)$/.exec(acceleratorType)?.[1]
  // Only the A100 is sold with two sizes of memory.
  return (model?.startsWith("a100") ? model : model?.replace(/-\d+gb$/, ""))?.toUpperCase()
}
