import { readFileSync } from "node:fs"
import { hasShared, sharedPath } from "../../test/support/shared.ts"
import { seededRandom } from "./random.ts"

/** The parts of a catalog file's machine type that benchmarks read. */
export interface MachineType {
  readonly name: string
  readonly vcpu: number
  readonly memoryMiB: number
  readonly offerings: readonly { readonly zone: string; readonly onDemandPrice?: number; readonly spotPrice?: number }[]
}

/** A catalog file for us-east-1. */
export interface BenchCatalog {
  /** Whether it is the real one or a synthetic one, in words to print. */
  readonly source: string
  /** The file's JSON. */
  readonly text: string
  readonly machineTypes: readonly MachineType[]
}

const FAMILIES = 145
const SIZES = [2, 4, 8, 16, 32, 48, 64, 96, 192]

/**
 * As in the real one, three types in ten are Arm, on-demand prices are proportional to size within a family, and spot
 * prices are not.
 */
function syntheticCatalog(): object {
  const random = seededRandom(1)
  const zones = ["a", "b", "c", "d", "e", "f"].map((letter, n) => ({
    name: `us-east-1${letter}`,
    id: `use1-az${n + 1}`,
  }))
  const dollars = (price: number): number => Number(price.toFixed(4))
  const machineTypes = Array.from({ length: FAMILIES }, (_, family) => {
    const kind = family % 3
    const rate = dollars(0.034 + 0.01 * kind + 0.1 * random() ** 2)
    const offered = zones.filter((_, index) => index === 0 || random() < 0.75)
    return SIZES.map((vcpu) => ({
      name: `${"cmr"[kind]}${family}i.${vcpu === 2 ? "large" : `${vcpu === 4 ? "" : vcpu / 4}xlarge`}`,
      vcpu,
      memoryMiB: vcpu * (2048 << kind),
      arch: family % 10 < 7 ? "x86_64" : "arm64",
      placementStrategies: ["cluster", "partition", "spread"],
      offerings: offered.map(({ name }) => ({
        zone: name,
        onDemandPrice: dollars(rate * vcpu),
        spotPrice: dollars(rate * vcpu * (0.25 + 0.6 * random())),
      })),
    }))
  }).flat()
  return { provider: "aws", region: "us-east-1", asOf: "2024-01-01", zones, machineTypes }
}

/** The real us-east-1 catalog if the reference data is there, else a seeded synthetic one of the same size. */
export function loadCatalog(): BenchCatalog {
  const text = hasShared
    ? readFileSync(sharedPath("data/catalogs/aws-us-east-1.json"), "utf8")
    : JSON.stringify(syntheticCatalog())
  const { machineTypes } = JSON.parse(text) as Pick<BenchCatalog, "machineTypes">
  return {
    source: hasShared ? "the real us-east-1 catalog" : "a seeded synthetic catalog, as the real one is absent",
    text,
    machineTypes,
  }
}
