import { EPSILON, largest, roundUp, smallest, sum, tidy } from "../collections.ts"
import type { ErrorTag, Problem } from "../errors.ts"
import { type Blueprint, MAX_MACHINES } from "./blueprint.ts"
import { isStuck, type Unfilled } from "./group-state.ts"
import type { Order } from "./growth.ts"
import type { Held } from "./holdings.ts"

/** Something other than the cloud's refusal that keeps a fleet below its target. */
export interface Obstacle extends Problem {
  readonly tag: ErrorTag
}

/** What a fleet takes up, at worst, before it grows. */
export interface Usage {
  readonly machines: number
  /** Undefined if a machine's price is unknown. */
  readonly usd: number | undefined
}

export function usageOf({ prices }: Blueprint, held: readonly Held[], unfilled: readonly Unfilled[]): Usage {
  // What is stuck is taken back before anything grows in its place.
  const arriving = unfilled
    .filter((gap) => !isStuck(gap))
    .map(({ group, market, units, scale, member }) => ({
      // A stopped member is counted among the machines already.
      machines: member ? 0 : roundUp(units / scale / smallest(group.pools, ({ weight }) => weight)),
      usd: (units / scale) * largest(group.pools, (pool) => (prices.of({ ...pool, market }) ?? 0) / pool.weight),
    }))
  const known = held.every(({ price }) => price !== undefined)
  return {
    machines: held.length + sum(arriving, ({ machines }) => machines),
    usd: known ? sum(held, ({ price }) => price ?? 0) + sum(arriving, ({ usd }) => usd) : undefined,
  }
}

/** The limit that these orders could break, if the cloud made the worst of them. */
export function brokenLimit(
  { spec }: Blueprint,
  ceilingUsd: number | undefined,
  usage: Usage,
  orders: readonly Order[],
): Obstacle | undefined {
  if (orders.length === 0) return undefined
  const { maxNodes, maxHourlyUsd } = spec.limits ?? {}
  const machines = usage.machines + sum(orders, ({ maxMachines }) => maxMachines)
  const usd = (usage.usd ?? Infinity) + sum(orders, ({ maxUsd }) => maxUsd)
  const cost = usage.usd === undefined ? "has a machine of unknown price" : `would cost $${usd.toFixed(2)} an hour`

  if (maxNodes !== undefined && machines > maxNodes)
    return {
      tag: "LimitExceeded",
      field: "limits.maxNodes",
      message: `the fleet would have ${machines} machines, and the limit is ${maxNodes}`,
    }
  if (machines > MAX_MACHINES)
    return {
      tag: "LimitExceeded",
      field: "capacity.total",
      message: `the fleet would have ${machines} machines, and the most is ${MAX_MACHINES}`,
    }
  if (maxHourlyUsd !== undefined && usd > maxHourlyUsd + EPSILON)
    return {
      tag: "LimitExceeded",
      field: "limits.maxHourlyUsd",
      message: `the fleet ${cost}, and the limit is ${maxHourlyUsd}`,
    }
  // Plans show their ceiling to six places.
  if (ceilingUsd !== undefined && usd > ceilingUsd + 1e-6)
    return {
      tag: "StalePlan",
      field: "",
      message: `the fleet ${cost}, and the plan's ceiling was $${tidy(ceilingUsd)}`,
    }
  return undefined
}
