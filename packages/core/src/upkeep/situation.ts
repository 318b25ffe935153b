import type { Run } from "../fleet/run/run.ts"
import type { ReplacementCause } from "../model/run-options.ts"
import type { Inventory, InventoryItem } from "../planner/inventory/inventory.ts"
import { inExcess, namedAmong } from "../planner/inventory/predecessors.ts"
import { reasonsToGo } from "../planner/reasons.ts"
import type { ResolvedSpec } from "../planner/resolve/resolved-spec.ts"
import { isWorking } from "../state/view.ts"
import type { Budget } from "./budget.ts"
import type { Duty } from "./duty.ts"

/** A machine that the call would replace. */
export interface Candidate {
  readonly item: InventoryItem
  readonly causes: readonly ReplacementCause[]
  /** Whether its zone holds too much, so that its successor belongs in another. */
  readonly moves: boolean
}

/** A fleet in one round, as a call that replaces machines sees it. */
export interface Situation {
  readonly resolved: ResolvedSpec
  readonly budget: Budget
  readonly duty: Duty
  readonly now: number
  /** As an apply would take it. */
  readonly inventory: Inventory
  /** The machines that serve, or will, outdated ones included. */
  readonly working: readonly InventoryItem[]
  readonly candidates: ReadonlyMap<string, Candidate>
  /** Those that the cloud's marks name. */
  readonly named: ReadonlySet<string>
  readonly interrupted: ReadonlySet<string>
  /** The machines that have successors, and the interrupted ones, which must get them. */
  readonly predecessors: readonly InventoryItem[]
  /** Busy or protected, and not to be asked now. */
  readonly mustStay: ReadonlySet<string>
}

export const idOf = ({ machine }: InventoryItem): string => machine.id

type Given = Pick<Situation, "resolved" | "budget" | "duty" | "now" | "inventory">

/** Whether a machine that has had its time to start fails the check. A young one may only look so in a listing that lags. */
export const isOut = ({ duty: { watch }, budget, now }: Given, id: string): boolean =>
  watch.isFailing(id) && !watch.isStarting(id, budget, now)

/** Whether it is out, and that is no passing fault. */
export const isDown = (given: Given, id: string): boolean => isOut(given, id) && given.duty.watch.keepsFailing(id)

/** `hasStopped` is for a roll that will wait for no more members, so that its groups are asked for them no longer. */
export function situationOf({ progress }: Run, given: Given, hasStopped: boolean): Situation {
  const { resolved, duty, now, inventory } = given
  const counted = [...inventory.predecessors, ...inventory.own]
  const reasons = new Map(reasonsToGo(resolved, inventory, duty.asOf ?? now).map((each) => [each.item, each.reasons]))
  const all = counted.flatMap((item): Candidate[] => {
    const found = reasons.get(item) ?? []
    const causes = duty.watch.hasFailed(idOf(item)) ? [] : duty.causesOf(item, found, now)
    return causes.length > 0 ? [{ item, causes, moves: found.includes("zone-skew") }] : []
  })

  const named = namedAmong(resolved, counted, inventory.successions)
  const interrupted = counted.filter(({ machine }) => duty.isInterrupted?.(machine))
  // In a shrink, the planner knows when a fallback machine is all that holds a dry zone's share.
  const others = all
    .filter(({ causes }) => resolved.shapeRules.movesDryShare || causes.some((cause) => cause !== "fallback"))
    .map(({ item }) => item)
  const isBusy = (item: InventoryItem): boolean => progress.kept.has(idOf(item)) || !!duty.wasBusy?.(idOf(item), now)
  const isDownAndFree = (item: InventoryItem): boolean => isDown(given, idOf(item)) && !isBusy(item)

  // Whatever the fleet has over its target stands for some machine that is to go. A surge with no names is adopted so,
  // and the successor of a busy machine serves for another.
  const covered = inExcess(resolved, counted, hasStopped ? [] : inventory.arriving, [
    named.filter(({ machine }) => duty.isInterrupted?.(machine)),
    named.filter(isDownAndFree),
    others.filter(isDownAndFree),
    named.filter((item) => !isBusy(item)),
    interrupted,
    others.filter((item) => !isBusy(item)),
    named,
    others,
  ])
  const working = [...counted, ...inventory.outdated.filter(({ machine }) => isWorking(machine))]
  const lately = working.map(idOf).filter((id) => duty.wasBusy?.(id, now) === "lately")
  return {
    ...given,
    working,
    candidates: new Map(all.map((candidate) => [idOf(candidate.item), candidate])),
    named: new Set(named.map(idOf)),
    interrupted: new Set(interrupted.map(idOf)),
    predecessors: [...new Set([...covered, ...interrupted])],
    mustStay: new Set([...progress.kept.keys(), ...lately]),
  }
}
