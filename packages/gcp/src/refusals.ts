import type { FleetkitError, Market, Refusal, Scope } from "@fleetkit/core"
import { bundlesGpus, cpuFamily, gpuFamily, seriesOf } from "./series.ts"

/** What was being created when the cloud said no. */
export interface Attempt {
  readonly type: string
  readonly zone: string
  readonly market: Market
  /** The reservation that it targeted. */
  readonly reservation?: string | undefined
}

/** The error as a refusal, at the widest scope that it surely covers. Undefined where no other pool would do better. */
export function refusalOf(error: FleetkitError, attempt: Attempt): Refusal | undefined {
  const { type, zone, market } = attempt
  const { tag, message } = error
  const refusal = (kind: Refusal["kind"], scope: Scope): Refusal => ({ kind, scope, code: error.code ?? tag, message })

  if (tag === "Quota") return refusal("quota", quotaScope(message, attempt))
  if (tag === "Throttled") return refusal("throttled", { type, zone, market })
  if (tag === "Capacity") return refusal("capacity", capacityScope(error, attempt))
  if (tag !== "InvalidSpec" && tag !== "NotFound") return undefined
  if (/does not exist in zone/.test(message) || message.includes(`/machineTypes/${type}'`))
    return refusal("rejected", { type, zone })
  if (attempt.reservation && /reservation/i.test(message))
    return refusal("rejected", { zone, reservation: attempt.reservation })
  if (tag === "NotFound") return undefined
  if (/(?:placement|resource) policy.*\b(?:full|maximum|limit|at most|more than)/is.test(message))
    return refusal("limit", {})
  return message.includes(type) || /architecture|instances do not support/i.test(message)
    ? refusal("rejected", { type })
    : undefined
}

/** For any other error that must be reported as a value, because machines were made or a group keeps trying. */
export function rejectionOf({ code, tag, message }: FleetkitError, { type, zone, market }: Attempt): Refusal {
  return { kind: "rejected", scope: { type, zone, market }, code: code ?? tag, message }
}

function capacityScope({ code = "", message }: FleetkitError, { type, zone, market, reservation }: Attempt): Scope {
  // A subnet spans the region, so every other pool is out of addresses too.
  if (/^ip_?space/i.test(code)) return {}
  return reservation && /reservation/i.test(message) ? { zone, reservation } : { type, zone, market }
}

function quotaScope(message: string, { type, market }: Attempt): Scope {
  const [, preemptible, metric = ""] = /Quota '(PREEMPTIBLE_)?([^']+)'/.exec(message) ?? []
  const family = familyOf(metric, type)
  if (preemptible) return { market: "spot", ...(family && metric !== "CPUS" && { family }) }
  if (metric.endsWith("_ALL_REGIONS") || !/CPUS|GPUS/.test(metric)) return family ? { family } : {}
  // Spot may have a quota of its own. If it was spot that ran into this one, it has none.
  return { ...(family && { family }), ...(market === "on-demand" && { market }) }
}

/** Always one of the type's own families, so that the refusal rules out the pool that met it. */
function familyOf(metric: string, type: string): string | undefined {
  if (metric.includes("GPUS")) return bundlesGpus(type) || seriesOf(type) === "n1" ? gpuFamily(type) : undefined
  return metric === cpuFamily(type) || metric === "CPUS_PER_VM_FAMILY" ? cpuFamily(type) : undefined
}
