import { EPSILON } from "../../base/numbers.ts"
import { someOf } from "../../base/words.ts"
import type { Machine } from "../../driver/nodes.ts"
import { NO_KEY } from "../../journal/record.ts"
import type { Refusal, Scope } from "../../model/refusal.ts"
import type { Draft } from "../../planner/assemble.ts"
import { removalSteps } from "../../planner/remove/steps.ts"
import { Mark } from "../../state/marks.ts"
import { Phase } from "../../state/step.ts"
import { namesPredecessors } from "../../state/successions.ts"
import type { Decision } from "../run/goal.ts"
import type { Run } from "../run/run.ts"

/** Rules pools out by the run's own choice, with no word from the cloud. */
export const givenUp = (scope: Scope): Refusal => ({ kind: "limit", scope, code: "Stopping", message: "" })

/** Undoes an atomic launch that cannot be made whole, even one that a dead run began, and moves on to another zone. */
export function atomicRollback(
  { state, progress }: Run,
  key: string | undefined,
  { inventory, needs, shortfall, zone }: Draft,
  isStopping: boolean,
): Decision | undefined {
  const from = state.unfinished(key ?? NO_KEY)?.from
  const isLost = shortfall > EPSILON || (isStopping && needs.length > 0)
  if (from === undefined || !isLost) return undefined

  // A successor launched meanwhile holds a place that the fleet had before.
  const isTentative = ({ id, labels }: Machine): boolean =>
    labels[Mark.epoch] === state.record.current.epoch &&
    Number(labels[Mark.record]) >= from &&
    !progress.kept.has(id) &&
    !namesPredecessors(labels)
  const machines = inventory.own.map(({ machine }) => machine).filter(isTentative)
  if (machines.length === 0) return undefined

  // Without this, the next round would launch the same part in the same place.
  const pools = [
    ...(zone === undefined ? [] : [givenUp({ zone })]),
    ...machines.flatMap(({ reservation }) => (reservation === undefined ? [] : [givenUp({ reservation })])),
  ]
  const actions = removalSteps(machines, []).map((step) => ({
    phase: Phase.undo,
    step: { ...step, summary: `Roll back. ${step.summary}` },
  }))
  const undone = `The rollback of the atomic launch has left ${someOf(
    machines.map(({ id }) => id),
    10,
  )} running.`
  return { actions, waiting: undefined, undone, lessons: [{ kind: "given-up", pools }] }
}
