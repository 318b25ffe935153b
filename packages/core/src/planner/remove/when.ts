// When machines that the spec no longer wants may go: not before the capacity that takes their place is there.
import { concatMap, groupBy } from "../../base/lists.ts"
import { EPSILON, sum } from "../../base/numbers.ts"
import { type Market, MARKETS } from "../../model/machine.ts"
import { isWorking } from "../../state/view.ts"
import { type Addition, unitsAdded } from "../add/allocation.ts"
import type { Supply } from "../add/supply.ts"
import type { AddPlan } from "../add/within-limits.ts"
import { exposureOf, holdingOf } from "../inventory/exposure.ts"
import { type Gap, isStuck } from "../inventory/groups.ts"
import {
  arrivingToward,
  gapToward,
  type Inventory,
  type InventoryItem,
  unitsOfGaps,
  unitsToward,
} from "../inventory/inventory.ts"
import { passedLimit, usageOf, withWorstCases } from "../inventory/limits.ts"
import type { RoundInput } from "../inventory/round-input.ts"
import type { ResolvedSpec } from "../resolve/resolved-spec.ts"
import { inAnyMarket } from "../resolve/survival.ts"
import { withAnchors } from "./anchors.ts"
import { type Removal, removalOf, stuckToWithdraw, type Surplus, surplusOf } from "./how-much.ts"
import { fromFullestPartitions } from "./partitions.ts"

export interface DraftContext {
  readonly resolved: ResolvedSpec
  readonly round: RoundInput
  readonly inventory: Inventory
  readonly supply: Supply
  /** The zones where the shape wants machines. */
  readonly home: readonly string[]
}

export const victimsIn = (surpluses: readonly Surplus[]): InventoryItem[] =>
  concatMap(surpluses, ({ victims }) => victims)

/** Each market's surplus, less what stands in for the units that the other one `lacks`. An acquire only ever adds. */
export function surplusesOf(context: DraftContext, lacks: (market: Market) => number = () => 0): Surplus[] {
  const { resolved, round, inventory } = context
  if (round.key !== undefined) return []
  const surpluses = withAnchors(context, (anchors) =>
    MARKETS.map((market) => {
      const target = resolved.targets[market] + lacks(market === "spot" ? "on-demand" : "spot")
      return surplusOf(context, market, target, anchors)
    }),
  )
  return fromFullestPartitions(resolved, round, inventory, surpluses)
}

/**
 * When a spec moves 10 machines from on-demand to spot, all 10 are surplus at once. As many of them stay as spot still
 * lacks, so that a dry spot market cannot empty the fleet.
 */
export function spareSurpluses(
  context: DraftContext,
  full: readonly Surplus[],
  missing: (market: Market) => number,
): readonly Surplus[] {
  const lacks = (market: Market): number => missing(market) + unitsOfGaps(arrivingToward(context.inventory, market))
  return victimsIn(full).length === 0 || sum(MARKETS, lacks) <= EPSILON ? full : surplusesOf(context, lacks)
}

/** The outdated machines that the fleet can lose and still have its total, and survive. */
export function alreadyReplaced(
  context: DraftContext,
  replaceable: readonly InventoryItem[],
  additions: readonly Addition[],
): InventoryItem[] {
  const { targets, spec, survival } = context.resolved
  const own = certain(context, context.inventory.own)
  const mostOf = (market: Market): number => (market === survival?.cover ? Infinity : targets[market])
  const fresh = sum(MARKETS, (market) =>
    Math.min(mostOf(market), unitsToward(own, market) + unitsAdded(additions, market)),
  )
  let spare = Math.max(0, fresh + sum(certain(context, context.inventory.outdated), workingUnits) - spec.capacity.total)
  const victims: InventoryItem[] = []
  const working = [...own, ...certain(context, context.inventory.outdated)].filter(workingUnits)
  const exposure = survival && exposureOf(inAnyMarket(survival), working)
  for (const item of fullestZoneFirst(context, replaceable)) {
    if (workingUnits(item) > spare + EPSILON) continue
    if (exposure && workingUnits(item) > 0 && !exposure.take(holdingOf(survival, item))) continue
    spare -= workingUnits(item)
    victims.push(item)
  }
  return victims
}

/** Whether the machines that surely work add up to the spec's total, outdated ones included. */
export function hasItsTotal(context: DraftContext): boolean {
  const { resolved, inventory } = context
  const units = sum(certain(context, [...inventory.own, ...inventory.outdated]), workingUnits)
  return units >= resolved.spec.capacity.total - EPSILON
}

/** The machines of which one may go before its successor, where there is no room at all. */
export function oneToSpare(context: DraftContext, unwanted: readonly InventoryItem[]): InventoryItem[] {
  if (context.resolved.spec.atomic) return []
  const kinds = groupBy(fullestZoneFirst(context, unwanted), ({ machine }) => `${machine.type} ${machine.zone}`)
  return [...kinds.values()].flatMap((same) => same.slice(0, 1))
}

const workingUnits = ({ machine, weight }: InventoryItem): number => (isWorking(machine) ? weight : 0)

const certain = ({ round }: DraftContext, items: readonly InventoryItem[]): InventoryItem[] =>
  items.filter(({ machine }) => !round.view.doubtful.has(machine.id))

function fullestZoneFirst({ round, inventory }: DraftContext, candidates: readonly InventoryItem[]): InventoryItem[] {
  const present = groupBy(inventory.live, ({ machine }) => machine.zone)
  const ranked = concatMap([...groupBy(candidates, ({ machine }) => machine.zone)], ([zone, machines]) =>
    machines.map((item, index) => ({ item, left: (present.get(zone)?.length ?? 0) - index })),
  )
  const isDrained = ({ machine }: InventoryItem): number => Number(round.removeFirst.has(machine.id))
  return ranked.sort((a, b) => isDrained(b.item) - isDrained(a.item) || b.left - a.left).map(({ item }) => item)
}

/** What would go after `victims`, once the machines that groups are starting have been listed. */
export function deferredRemoval(
  { resolved, inventory: { outdatedArriving } }: DraftContext,
  full: readonly Surplus[],
  unwanted: readonly InventoryItem[],
  victims: readonly InventoryItem[],
): Removal {
  const [all, now] = [removalOf(unwanted), removalOf(victims)]
  const unlisted = {
    machines: usageOf(resolved, [], outdatedArriving).machines,
    units: unitsOfGaps(outdatedArriving),
  }
  const beyond = (measure: keyof Removal): number =>
    Math.max(0, all[measure] - now[measure]) + unlisted[measure] + sum(full, ({ later }) => later[measure])
  return { machines: beyond("machines"), units: beyond("units") }
}

/** Splits stuck capacity. What is kept can arrive at any time with no apply, so it must fit within the limits too. */
export function reviewStuck(
  { resolved, round, inventory }: DraftContext,
  addPlan: AddPlan,
  staying: readonly InventoryItem[],
  missing: (market: Market) => number,
): { withdrawn: readonly Gap[]; kept: readonly Gap[] } {
  const stuck = inventory.gaps.filter(isStuck)
  const parts = MARKETS.map((market) => {
    const growing = new Set(addPlan.additions.filter(({ toward }) => toward === market).map(({ offer }) => offer.zone))
    const own = stuck.filter((gap) => gapToward(gap) === market)
    return stuckToWithdraw(own, missing(market), growing)
  })
  const kept = parts.flatMap((part) => part.kept)
  // Growth comes before removals, and may give a stuck group the very pools that fill it.
  const present = addPlan.additions.length > 0 ? inventory.live : staying
  const expected = [...inventory.arriving, ...kept.map((gap) => afterUpdate(gap, addPlan))]
  const usage = kept.length > 0 && withWorstCases(usageOf(resolved, present, expected), addPlan.capacityRequests)
  if (addPlan.displacesStuck || (usage && passedLimit(resolved, round.ceilingUsd, usage)))
    return { withdrawn: stuck, kept: [] }
  return { withdrawn: parts.flatMap((part) => part.withdrawn), kept }
}

function afterUpdate(gap: Gap, { actions }: AddPlan): Gap {
  for (const { step } of actions)
    if (step.kind === "update-group" && step.request.group.id === gap.group.id)
      return { ...gap, group: { ...gap.group, pools: step.request.settings.pools } }
  return gap
}
