// Cluster Autoscaler's estimate of the node that an instance template would give.
import type { Labels, TemplateNode } from "@fleetkit/core"
import { templateNode } from "@fleetkit/core/internal"
import { parseQuantity } from "@fleetkit/kernel"
import type { KubeEnv } from "./kube-env.ts"

/** The machine that a template describes. */
export interface Hardware {
  readonly type: string
  readonly zone: string
  readonly vcpu: number
  readonly memoryMiB: number
  readonly gpus: number
  readonly bootDiskGiB: number | undefined
}

const MIB = 2 ** 20
const GIB = 2 ** 30
const RESOURCE_LABEL = "clusterautoscaler-nodetemplate-resources."

export function buildTemplateNode(name: string, hardware: Hardware, env: KubeEnv): TemplateNode {
  const { type, zone, vcpu, gpus } = hardware
  const storage = storageBytes(hardware, env)
  const fromLabels = Object.entries(env.labels)
    .filter(([key]) => key.startsWith(RESOURCE_LABEL))
    .map(([key, value]) => [key.slice(RESOURCE_LABEL.length), value] as const)
  const extended = [...Object.entries(env.extendedResources), ...fromLabels]
  const capacity: Labels = {
    cpu: `${vcpu}`,
    memory: `${hardware.memoryMiB * MIB - kernelReserve(hardware.memoryMiB * MIB, env)}`,
    pods: "110",
    ...(storage !== undefined && { "ephemeral-storage": `${storage}` }),
    ...(gpus > 0 && { "nvidia.com/gpu": `${gpus}` }),
    ...Object.fromEntries(extended.filter(([key, value]) => key && milli(value) !== undefined)),
  }
  const labels = {
    ...env.labels,
    "kubernetes.io/arch": env.arch === "arm64" ? "arm64" : "amd64",
    "kubernetes.io/os": env.os,
    "node.kubernetes.io/instance-type": type,
    "topology.kubernetes.io/region": zone.slice(0, zone.lastIndexOf("-")),
    "topology.kubernetes.io/zone": zone,
    "topology.gke.io/zone": zone,
  }
  return templateNode(name, { labels, capacity, allocatable: allocatable(capacity, env) })
}

const isUbuntu = (env: KubeEnv): boolean => env.distribution.startsWith("ubuntu")

function kernelReserve(bytes: number, env: KubeEnv): number {
  if (env.os === "windows") return 0
  const fixedMiB = 16 + (bytes > 3 * GIB ? 64 : 0) + (bytes <= 8 * GIB ? 8 : 0) + (isUbuntu(env) ? 4 : 0)
  const reserve = Math.floor(bytes / 64) + fixedMiB * MIB + Math.floor(Math.min(0.00175 * bytes, 248 * MIB))
  return env.arch === "arm64" && !isUbuntu(env) ? Math.round(reserve * 0.9971) : reserve
}

function storageBytes({ bootDiskGiB }: Hardware, env: KubeEnv): number | undefined {
  // The file system's overhead is estimated, where Cluster Autoscaler has a table. Equal disks still compare equal.
  if (env.localSsds > 0) return env.localSsds * (375 - (env.localSsds > 8 ? 3 : 6)) * GIB
  if (env.bootDiskBlocked || !bootDiskGiB) return undefined
  const bytes = bootDiskGiB * GIB
  const buffer = Math.min(100 * MIB, 0.001 * bytes)
  let reserves = [0.015635 * bytes, 4.148 * GIB, buffer, env.arch === "arm64" ? 64 * MIB : 0]
  if (isUbuntu(env)) reserves = [0.03083 * bytes, 0.171 * GIB, buffer]
  if (env.os === "windows") reserves = [0.1133 * GIB, 0.01 * GIB]
  return Math.max(
    0,
    reserves.reduce((left, reserve) => left - Math.ceil(reserve), bytes),
  )
}

function allocatable(capacity: Labels, { reserved, eviction }: KubeEnv): Labels {
  const names = ["cpu", "memory", "ephemeral-storage"]
  const given = names.filter((name) => Object.hasOwn(reserved, name))
  if (given.length === 0 || given.some((name) => milli(reserved[name]) === undefined)) return capacity

  const percent = Number(/^([\d.]+)%$/.exec(eviction["nodefs.available"] ?? "")?.[1])
  const storage = Number((milli(capacity["ephemeral-storage"]) ?? 0n) / 1000n)
  const thresholds: Record<string, bigint> = {
    memory: milli(eviction["memory.available"]) ?? BigInt(100 * MIB * 1000),
    "ephemeral-storage": BigInt(Math.floor(storage * (percent <= 100 ? percent / 100 : 0.1))) * 1000n,
  }
  const reduced = names.flatMap((name) => {
    const all = milli(capacity[name])
    if (all === undefined) return []
    const left = all - (milli(reserved[name]) ?? 0n) - (thresholds[name] ?? 0n)
    return [[name, left % 1000n === 0n ? `${left / 1000n}` : `${left}m`] as const]
  })
  return { ...capacity, ...Object.fromEntries(reduced) }
}

function milli(text: string | undefined): bigint | undefined {
  try {
    return parseQuantity(text ?? "").milli
  } catch {
    return undefined
  }
}
