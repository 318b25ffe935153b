import { EPSILON, sum } from "../base/numbers.ts"
import { type Market, MARKETS } from "../model/machine.ts"
import type { Refusal } from "../model/refusal.ts"
import type { Need } from "./add/allocation.ts"
import { capacityWords } from "../model/unit.ts"
import { placementRoom } from "./add/placement-room.ts"
import { tiedZone } from "./add/single-zone.ts"
import { leaningOf, supplyOf } from "./add/supply.ts"
import { type AddPlan, addWithinLimits, ration } from "./add/within-limits.ts"
import { type Balance, balanceToSurvive, startingFor } from "./cover/survey.ts"
import { type Gap, poolsRuledOut } from "./inventory/groups.ts"
import {
  arrivingToward,
  type Inventory,
  type InventoryItem,
  unitsOfGaps,
  unitsToward,
  without,
} from "./inventory/inventory.ts"
import type { RoundInput } from "./inventory/round-input.ts"
import { type DraftContext, surplusesOf, victimsIn } from "./remove/when.ts"
import type { ResolvedSpec } from "./resolve/resolved-spec.ts"

/** What one round has too much and too little of, before anything is chosen. */
export interface Survey extends DraftContext, Balance {
  /** The pools that stuck groups rule out. */
  readonly ruledOut: readonly Refusal[]
  /** The single zone that the fleet is tied to. */
  readonly zone: string | undefined
  /** The outdated machines, but for those that must stay. */
  readonly replaceable: readonly InventoryItem[]
  /** Every machine that is to go in the end: surplus or replaceable. */
  readonly unwanted: readonly InventoryItem[]
  /** Whether an outdated group may have members that are not listed yet. */
  readonly hasUnlistedOld: boolean
  /** What the cloud has been asked for, and has yet to show. */
  readonly awaited: string | undefined
}

export function surveyOf(resolved: ResolvedSpec, round: RoundInput, inventory: Inventory): Survey {
  const { oneZone } = resolved.shapeRules
  const ruledOut = ruledOutByGroups(resolved, round, inventory)
  const zone = oneZone ? tiedZone(resolved, round, inventory, [...inventory.own, ...inventory.predecessors]) : undefined
  const home = zone === undefined ? resolved.zones.map(({ name }) => name) : [zone]
  const supply = supplyOf(
    resolved,
    { ...round, refusals: [...round.refusals, ...ruledOut] },
    leaningOf(resolved, inventory),
  )
  const context = { resolved, round, inventory, home, supply }

  const balance = balanceOf(context, zone)
  const { needs, surpluses } = balance
  const replaceable = inventory.outdated.filter(({ machine }) => !round.mustStay.has(machine.id))
  const hasUnlistedOld = inventory.outdatedGroups.some(({ settling }) => settling)
  // A group's members in a zone that does not answer look like a gap, which no waiting will fill.
  const isInSight = ({ group }: Gap): boolean => !group.pools.some((pool) => round.view.unreachable.has(pool.zone))
  const starting = resolved.survival ? startingFor(inventory, surpluses) : []
  const pending = unitsOfGaps(inventory.arriving.filter(isInSight)) + sum(starting, ({ weight }) => weight)
  const unlistedOld = hasUnlistedOld ? "the old group's members to be listed" : undefined
  return {
    ...context,
    ruledOut,
    zone,
    ...balance,
    needs: ration(needs, round.mostToAdd ?? Infinity),
    replaceable,
    unwanted: [...victimsIn(surpluses), ...replaceable],
    hasUnlistedOld,
    awaited: pending > 0 ? `${capacityWords(resolved.spec, pending)} to start` : unlistedOld,
  }
}

/** A placement group that is seen to be full rules out no pool: the fleet's own removals can make room there. */
function ruledOutByGroups(resolved: ResolvedSpec, round: RoundInput, inventory: Inventory): Refusal[] {
  const refusals = inventory.gaps.flatMap((gap) => poolsRuledOut(gap, resolved.shapeRules.native !== undefined))
  if (refusals.length === 0) return refusals
  const roomIn = placementRoom({ resolved, round, inventory, present: inventory.live, expected: [] })
  return refusals.filter(({ kind, scope }) => kind !== "limit" || roomIn(scope.zone ?? "") > 0)
}

function balanceOf(context: DraftContext, zone: string | undefined): Balance {
  const { resolved, round, inventory } = context
  if (!resolved.survival) {
    const needs = MARKETS.map((market) => needOf(resolved, inventory, market))
    return { needs: needs.filter(({ amount }) => amount > EPSILON), surpluses: surplusesOf(context) }
  }
  const unlimited = {
    ...context,
    resolved: { ...resolved, spec: { ...resolved.spec, limits: {} } },
    round: { ...round, ceilingUsd: undefined },
    zone,
  }
  return balanceToSurvive(context, resolved.survival, (balance) => {
    const present = without(inventory.live, [...victimsIn(balance.surpluses), ...inventory.outdated])
    return addBeside({ ...unlimited, ...balance }, present).additions
  })
}

/** What to add while `present` still run, and groups go on filling the `expected` gaps. All count toward the limits. */
export function addBeside(
  {
    resolved,
    round,
    inventory,
    supply,
    needs,
    zone,
    surpluses,
    allocator,
  }: DraftContext & Balance & Pick<Survey, "zone">,
  present: readonly InventoryItem[],
  expected: readonly Gap[] = [...inventory.arriving, ...inventory.outdatedArriving],
): AddPlan {
  const losing = surpluses.filter(({ victims, undecided }) => victims.length > 0 || undecided)
  const shrinking = new Set(losing.map(({ market }) => market))
  return addWithinLimits({ resolved, round, inventory, supply, needs, present, expected, zone, shrinking, allocator })
}

function needOf({ targets }: ResolvedSpec, inventory: Inventory, market: Market): Need {
  const { own } = inventory
  const arriving = arrivingToward(inventory, market)
  const held = new Map<string, number>()
  const add = (zone: string | undefined, units: number): void =>
    void held.set(zone ?? "", (held.get(zone ?? "") ?? 0) + units)
  for (const { toward, machine, weight } of own) if (toward === market) add(machine.zone, weight)
  for (const { zone, units } of arriving) add(zone, units)
  return { market, held, amount: targets[market] - unitsToward(own, market) - unitsOfGaps(arriving) }
}
