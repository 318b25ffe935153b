// Which of the machines that are to go may go now.
import { EPSILON, sum } from "../base/numbers.ts"
import { type Exposure, exposureOf, type Holding, holdingOf } from "../planner/inventory/exposure.ts"
import type { InventoryItem } from "../planner/inventory/inventory.ts"
import { fromFullestZones } from "../planner/inventory/predecessors.ts"
import { idOf, isOut, type Situation } from "./situation.ts"
import { vacancyOf } from "./wave.ts"

export interface Doubts {
  /** The machines that may be dead already. */
  readonly unsure: ReadonlySet<string>
  /** Those that the drain hook has just let go. They are taken first. */
  readonly drained: ReadonlySet<string>
  /** How long a member of an EC2 Fleet that fails its check is left, so that a listing can show whether it died. */
  readonly doubtMs: number
}

/**
 * The ones that leave enough behind. Ready capacity stays at the total less `maxUnavailable`, and machines that have
 * finished starting stay at the total less `ahead`: the units that may go before their successors have come.
 */
export function retirable(
  situation: Situation,
  leaving: readonly InventoryItem[],
  ahead: number,
  { unsure, drained, doubtMs }: Doubts,
): InventoryItem[] {
  const { resolved, budget, duty, now, interrupted, mustStay } = situation
  const { watch } = duty
  // If it is dead, its EC2 Fleet has replaced it, and a lower target would leave that replacement over.
  const mayBeReplaced = ({ machine: { id, group } }: InventoryItem): boolean =>
    group !== undefined &&
    resolved.groups?.kind === "weighted" &&
    isOut(situation, id) &&
    !watch.readiness.hasFailedFor(id, doubtMs)
  const offered = leaving.filter((item) => !mustStay.has(idOf(item)) && !mayBeReplaced(item))
  if (offered.length === 0) return []

  const isLeaving = new Set(leaving.map(idOf))
  const isSure = (id: string): boolean => !unsure.has(id) && !interrupted.has(id) && !watch.hasFailed(id)
  const readyUnits = ({ machine: { id }, weight }: InventoryItem): number =>
    isSure(id) && watch.isReady(id, budget) ? weight : 0
  const startedUnits = ({ machine: { id }, weight }: InventoryItem): number =>
    isSure(id) && (isLeaving.has(id) || situation.candidates.has(id) || !watch.isStarting(id, budget, now)) ? weight : 0
  const ready = floorUnder(situation, readyUnits, budget.unavailable)
  const started = floorUnder(situation, startedUnits, ahead)

  const chosen: InventoryItem[] = []
  for (const item of inTurn(situation, offered, startedUnits, drained)) {
    // Ending a machine that is out takes nothing more down.
    const isAffordable = isOut(situation, idOf(item)) || ready.allows(item)
    if (!isAffordable || !started.allows(item)) continue
    ready.take(item)
    started.take(item)
    chosen.push(item)
  }
  return chosen
}

interface Floor {
  allows(item: InventoryItem): boolean
  take(item: InventoryItem): void
}

/** Holds some measure of capacity at the total less an allowance. Under `survive`, it holds what a loss would leave of it too. */
function floorUnder(
  { resolved: { survival }, budget, working, inventory, duty: { watch }, now }: Situation,
  unitsOf: (item: InventoryItem) => number,
  allowance: number,
): Floor {
  const { total } = budget
  let units = sum(working, unitsOf)
  const exposure = survival && exposureOf(survival, working.filter(unitsOf))
  // A machine that is starting may be ready by the time that a removal lands, and then that removal does make it worse.
  const isSteady =
    exposure !== undefined &&
    inventory.arriving.length === 0 &&
    !working.some((item) => unitsOf(item) === 0 && watch.isStarting(idOf(item), budget, now))
  const partOf = (item: InventoryItem, { rules }: Exposure): Holding => ({
    ...holdingOf(rules, item),
    weight: unitsOf(item),
  })
  // An allowance above 0 admits one machine, however heavy.
  const holds = (before: number, after: number): boolean =>
    (allowance > 0 && before >= total - EPSILON) || after >= total - allowance - EPSILON
  return {
    allows(item) {
      if (!holds(units, units - unitsOf(item))) return false
      if (!exposure) return true
      const [before, after] = [exposure.left(), exposure.left(partOf(item, exposure))]
      // One that counts for nothing here may still serve, as an interrupted one does until the cloud takes it.
      return holds(before, after) || (isSteady && unitsOf(item) > 0 && after >= before - EPSILON)
    },
    take(item) {
      units -= unitsOf(item)
      exposure?.add(partOf(item, exposure), -1)
    },
  }
}

/** A machine whose own successor is still starting comes last. That is taken to be one in its zone and partition. */
function inTurn(
  { resolved, working, duty, predecessors, inventory }: Situation,
  offered: readonly InventoryItem[],
  startedUnits: (item: InventoryItem) => number,
  drained: ReadonlySet<string>,
): InventoryItem[] {
  const placeOf = (item: InventoryItem): string => {
    const { toward, zone, partition } = vacancyOf(resolved, item)
    return `${toward} ${zone} ${partition}`
  }
  const hasSuccessor = new Set(predecessors.map(idOf))
  const starting = new Map<string, number>()
  const add = (place: string, units: number): void => void starting.set(place, (starting.get(place) ?? 0) + units)
  for (const item of working) if (!hasSuccessor.has(idOf(item))) add(placeOf(item), item.weight - startedUnits(item))
  for (const { market, zone, units } of inventory.arriving) add(`${market} ${zone} undefined`, units)

  const turnOf = (item: InventoryItem): number => {
    const id = idOf(item)
    if (drained.has(id)) return 0
    if (hasSuccessor.has(id) && (starting.get(placeOf(item)) ?? 0) > EPSILON) {
      add(placeOf(item), -item.weight)
      return 3
    }
    return duty.watch.isFailing(id) ? 1 : hasSuccessor.has(id) ? 2 : 4
  }
  // A zone's loss takes both markets. Taking from a lighter zone would leave none that can go without a larger surge.
  const acrossMarkets = resolved.survival?.loss === "zone"
  // From the back, so that the oldest of a place is the first whose successor is taken to be ready.
  const turns = fromFullestZones(working, offered, { acrossMarkets })
    .reverse()
    .map((item) => ({ item, turn: turnOf(item) }))
  return turns
    .reverse()
    .sort((a, b) => a.turn - b.turn)
    .map(({ item }) => item)
}
