// When machines that the spec no longer wants may go: not before the capacity that takes their place is there.
import { concatMap, EPSILON, sum } from "../collections.ts"
import { type Market, MARKETS } from "../model.ts"
import { unitsOf } from "./allocate.ts"
import type { Blueprint } from "./blueprint.ts"
import { isStuck, type Unfilled } from "./group-state.ts"
import type { Grown } from "./grow.ts"
import { gapToward, type Held, type Holdings, without } from "./holdings.ts"
import { passedLimit, usageOf, withOrders } from "./limits.ts"
import type { Situation } from "./situation.ts"
import { type Removal, removalOf, stuckToWithdraw, type Surplus, surplusOf } from "./surplus.ts"

export interface Standing {
  readonly blueprint: Blueprint
  readonly situation: Situation
  readonly holdings: Holdings
  /** The zones where the shape wants machines. */
  readonly home: readonly string[]
  readonly live: readonly Held[]
}

/** Where a limit leaves no room for old and new together, the fleet gives up this share of its machines at a time. */
const SHARE_AT_A_TIME = 1 / 4

export const victimsIn = (surpluses: readonly Surplus[]): Held[] => concatMap(surpluses, ({ victims }) => victims)

/** Each market's surplus, less what stands in for the units that the other one `lacks`. An acquire only ever adds. */
export function surplusesOf(standing: Standing, lacks: (market: Market) => number = () => 0): Surplus[] {
  const { blueprint, situation, holdings, home } = standing
  if (situation.key !== undefined) return []
  return MARKETS.map((market) => {
    const target = blueprint.targets[market] + lacks(market === "spot" ? "on-demand" : "spot")
    return surplusOf(blueprint, situation, holdings, market, target, home)
  })
}

/** A change of split must not empty the fleet because the new market is dry. Only `limits` outrank that. */
export function spareSurpluses(
  standing: Standing,
  full: readonly Surplus[],
  grown: Grown,
  missing: (market: Market) => number,
): readonly Surplus[] {
  const { blueprint, holdings, live } = standing
  const lacks = (market: Market): number =>
    missing(market) + sum(holdings.arriving, (gap) => (gapToward(gap) === market ? gap.units : 0))
  if (victimsIn(full).length === 0 || sum(MARKETS, lacks) <= EPSILON) return full
  const spare = surplusesOf(standing, lacks)
  const usage = usageOf(blueprint, without(live, victimsIn(spare)), holdings.arriving)
  return passedLimit(blueprint, undefined, withOrders(usage, grown.orders)) ? full : spare
}

/** What would go after `victims`, once the machines that groups are starting have been listed. */
export function deferredRemoval(
  { blueprint, holdings: { outdatedArriving } }: Standing,
  full: readonly Surplus[],
  unwanted: readonly Held[],
  victims: readonly Held[],
): Removal {
  const [all, now] = [removalOf(unwanted), removalOf(victims)]
  const unlisted = {
    machines: usageOf(blueprint, [], outdatedArriving).machines,
    units: sum(outdatedArriving, ({ units }) => units),
  }
  const beyond = (measure: keyof Removal): number =>
    Math.max(0, all[measure] - now[measure]) + unlisted[measure] + sum(full, ({ later }) => later[measure])
  return { machines: beyond("machines"), units: beyond("units") }
}

export function nextToMakeRoom({ live }: Standing, victims: readonly Held[]): readonly Held[] {
  return victims.slice(0, Math.ceil(live.length * SHARE_AT_A_TIME))
}

/** Splits stuck capacity. What is kept can arrive at any time with no apply, so it must fit within the limits too. */
export function reviewStuck(
  { blueprint, situation, holdings }: Standing,
  grown: Grown,
  staying: readonly Held[],
  missing: (market: Market) => number,
): { withdrawn: readonly Unfilled[]; kept: readonly Unfilled[] } {
  const stuck = holdings.unfilled.filter(isStuck)
  const parts = MARKETS.map((market) => {
    const growing = new Set(grown.additions.filter(({ toward }) => toward === market).map(({ offer }) => offer.zone))
    const own = stuck.filter((gap) => gapToward(gap) === market)
    return stuckToWithdraw(own, missing(market), growing)
  })
  const kept = parts.flatMap((part) => part.kept)
  const usage =
    kept.length > 0 && withOrders(usageOf(blueprint, staying, [...holdings.arriving, ...kept]), grown.orders)
  if (usage && passedLimit(blueprint, situation.ceilingUsd, usage)) return { withdrawn: stuck, kept: [] }
  return { withdrawn: parts.flatMap((part) => part.withdrawn), kept }
}

/** Whether removing the old machines first would get more than growing beside them. An atomic fleet never risks it. */
export function gainsByMakingRoom({ spec }: Blueprint, beside: Grown, instead: Grown, replaces: boolean): boolean {
  return !spec.atomic && unitsOf(instead.additions) > unitsOf(beside.additions) && !(replaces && instead.obstacle)
}
