// One round's choice: end the machines whose successors are ready, or else begin a wave, or else use `maxUnavailable`.
import { isOptional } from "../model/reasons.ts"
import type { Draft } from "../planner/assemble.ts"
import type { InventoryItem } from "../planner/inventory/inventory.ts"
import type { Vacancy } from "../planner/inventory/round-input.ts"
import { mostNames } from "./naming.ts"
import { type Doubts, retirable } from "./retire.ts"
import { idOf, isDown, type Situation } from "./situation.ts"
import { type Drafter, nextWave, type Setback, vacancyOf, type Wave } from "./wave.ts"

export interface Move extends Partial<Setback> {
  readonly ending?: readonly InventoryItem[]
  /** Present where they go before their successors: the places that those should take. */
  readonly vacated?: readonly Vacancy[]
  readonly wave?: Wave
}

export interface Bounds extends Doubts {
  /** How many more machines the run may remove. */
  readonly removals: number
  /** Whether it only sees through what it has begun. */
  readonly hasStopped: boolean
  /** Whether the cloud has rejected machines, as it would those of a bad template. */
  readonly isRejected: boolean
}

/** `draft` holds the fleet as it is. */
export function nextMove(situation: Situation, draft: Draft, draftWith: Drafter, bounds: Bounds): Move {
  const { resolved, budget, duty, now, predecessors, candidates, interrupted } = situation
  const retire = (items: readonly InventoryItem[], ahead: number): InventoryItem[] =>
    retirable(situation, items, ahead, bounds).slice(0, Math.max(0, bounds.removals))
  const mayEnd = (id: string): boolean => candidates.has(id) || interrupted.has(id) || duty.finishes(id, now)
  const due = predecessors.filter((item) => mayEnd(idOf(item)))
  const relieved = retire([...due, ...draft.unwanted], 0)
  if (relieved.length > 0) return { ending: relieved }
  if (bounds.hasStopped) return {}

  const isSteady = draft.unwanted.length + draft.blocked === 0 && draft.waiting === undefined
  const most = Math.min(mostNames(resolved), bounds.removals - predecessors.length)
  const move: Move = isSteady ? nextWave(situation, draft, draftWith, most) : {}
  if (move.wave || !mayGoAhead(situation, bounds)) return move
  const isJam = move.refused?.length === 0 && draft.needs.length === 0 && isJammed(situation, due)
  if (budget.unavailable === 0 && !isJam) return move

  const pressing = [...candidates.values()]
    .filter(({ causes }) => causes.some((cause) => !isOptional(cause) && !duty.isPaused?.(cause, now)))
    .map(({ item }) => item)
    .filter((item) => !interrupted.has(idOf(item)) && (budget.unavailable > 0 || isDown(situation, idOf(item))))
  const ending = retire(draft.unwanted.length > 0 ? draft.unwanted : pressing, budget.unavailable)
  const aside = new Set(predecessors.map(idOf))
  const inPlace = ending.filter((item) => !aside.has(idOf(item)) && candidates.get(idOf(item))?.moves === false)
  return ending.length > 0 ? { ending, vacated: inPlace.map((item) => vacancyOf(resolved, item)) } : move
}

/**
 * Predecessors fill the surge, and with every successor ready they still cannot go, because another machine is down. That
 * one can get no successor, so it goes first, on the strength of the surge.
 */
function isJammed(
  { inventory, working, interrupted, mustStay, duty: { watch }, budget, now }: Situation,
  due: readonly InventoryItem[],
): boolean {
  if (!due.map(idOf).some((id) => !interrupted.has(id) && !mustStay.has(id))) return false
  return inventory.arriving.length === 0 && !working.map(idOf).some((id) => watch.isStarting(id, budget, now))
}

/** Until a machine of the new version has been ready, none goes before its successor while another way is being tried. */
function mayGoAhead(
  { inventory, duty: { watch }, budget, now, candidates }: Situation,
  { isRejected }: Bounds,
): boolean {
  if (inventory.own.some((item) => !item.drift && watch.isReady(idOf(item), budget))) return true
  const isOnTrial = (id: string): boolean => !candidates.has(id) && watch.isStarting(id, budget, now)
  return !isRejected && inventory.arriving.length === 0 && !inventory.own.map(idOf).some(isOnTrial)
}
