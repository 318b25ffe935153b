import type { Machine } from "../../driver/nodes.ts"
import type { Edit } from "../../journal/edits.ts"
import type { OpenStep } from "../../journal/record.ts"
import type { Plan } from "../../model/plan.ts"
import type { CloudEffect } from "../../runtime/cloud-effect.ts"
import type { Action, Step } from "../../state/step.ts"
import type { Findings } from "./findings.ts"

/** What a call wants of a fleet. A goal reads its run and returns a decision. It changes neither cloud nor journal. */
export interface Goal<Found extends Decision = Decision> {
  /** Plans from the fleet's view. It throws if the call cannot be carried out. */
  decide(moment: Moment): Found
  /** Whether an open step must be over before this goal can decide. Those of other keys need not. */
  concerns(step: OpenStep): boolean
  /** The key under which a step is written down. */
  keyOf(step: Step): string
  /** Throws if the run must not finish these steps of another's. */
  admit?(inherited: readonly Step[]): void
  /** Whether there are pools left to try, once the steps that keep getting server errors have been waited out. */
  canGoElsewhere?(moment: Moment): boolean
  /** A hash of what the whole fleet should be. A later run that wants something else supersedes this one. */
  readonly wants?: string
  /** The zones that must answer. */
  readonly zones?: readonly string[]
  /** The job's user data, for the launches that have this digest. */
  readonly secret?: { readonly userData: string; readonly digest: string }
  /** How long before the deadline to stop adding, so that there is time to roll back. */
  readonly rollbackMs?: number
  /** Whether a template that cannot be deleted is only worth a warning. */
  readonly tidiesIfItCan?: boolean
  /** How many machines may drain at once. */
  readonly drainsAtOnce?: number
  /** Whether to wait as long as it takes for a template to come free. */
  readonly waitsForTemplates: boolean
}

export interface Moment {
  readonly now: number
  /** Whether this is the run's first decision. */
  readonly isFirst: boolean
  /** Time is up, or a step has failed. From then on, only a rollback may be planned. */
  readonly isStopping: boolean
  /** The machines that the drain hook has just let go. */
  readonly drained: ReadonlySet<string>
}

export interface Decision extends Findings {
  readonly actions: readonly Action[]
  /** What the cloud has yet to do. */
  readonly waiting: string | undefined
  /** What must be found out first, such as which machines are ready. The goal then decides again. */
  readonly inquiry?: CloudEffect<void>
  /** For the record that holds these actions. */
  readonly opening?: Edit
  /** For the run's last record, which is written even if nothing else has happened. */
  readonly closing?: Edit
  /** To show the caller before anything changes. */
  readonly plan?: Plan
  /** Makes the function that names the next machine to ask, when one is busy. */
  readonly substitutes?: () => (busy: string) => Machine | undefined
  /** Present while the run cannot end well. It says what would be left undone. */
  readonly undone?: string
}

/** The moment of a run's first round, for drafting outside the loop. */
export const firstMoment = (now: number): Moment => ({ now, isFirst: true, isStopping: false, drained: new Set() })

export const ANOTHER_WRITER = "another run that is changing this fleet"
