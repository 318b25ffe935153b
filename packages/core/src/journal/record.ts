import type { GroupRef, Targets } from "../driver/groups.ts"
import type { Machine } from "../driver/nodes.ts"
import type { Template } from "../driver/templates.ts"
import type { Labels } from "../model/machine.ts"
import type { PlacementGroup } from "../model/placement-group.ts"
import type { Refusal } from "../model/refusal.ts"
import { LONGEST_REQUEST_MS } from "../runtime/deadline.ts"
import type { Step } from "../state/step.ts"

/** How long after it is written down a step may still be sent. */
export const SENDING_WINDOW_MS = 120_000
/** How far two writers' clocks may disagree. */
export const CLOCK_ERROR_MS = 10_000

/** How long a change can go unlisted, by any writer's clock. */
export const lagWindowMs = (readLagSeconds: number): number => readLagSeconds * 1000 + CLOCK_ERROR_MS

/** What the journal holds for one fleet. It is a stored format. */
export interface FleetRecord {
  /** Grows with every write, and with every launch, whose machines are marked with it. */
  readonly number: number
  /** Random. A destroy starts a new one, so that the machines it ended say nothing about later keys. */
  readonly epoch: string
  /** Written down, and not known to be done. */
  readonly steps: readonly OpenStep[]
  /** What listings may not show yet, oldest first. */
  readonly recent: readonly Recent[]
  /** The record has forgotten things that only a listing begun after this time is sure to show. */
  readonly listedAfter: number
  readonly unfinished: readonly Unfinished[]
  /** The last run that began to apply a spec to the fleet, or to destroy it. */
  readonly claim?: Claim
}

export const NO_RECORD: FleetRecord = { number: 0, epoch: "", steps: [], recent: [], listedAfter: 0, unfinished: [] }

/** The key of the machines that `apply` holds, and of its steps. */
export const NO_KEY = ""
/** The key of a step that may concern any machine: a destroy's, or one of version 1, which did not say whose it was. */
export const ANY_KEY = "*"

export type OpenStep = Step & {
  readonly token: string
  /** The mark of the key whose machines it concerns. Calls for other keys leave it alone. */
  readonly key: string
  /** After this, it is never sent. */
  readonly sendBy: number
  /** The runs that may have sent it with effect. It is closed as having done nothing only once none is left. */
  readonly senders: readonly string[]
  /** Present once the cloud has kept answering it with a server error. */
  readonly failure?: Pick<Refusal, "code" | "message">
  /** Present where it was dated in the future. The cloud may have forgotten its token, so it is only waited out. */
  readonly isRedated?: true
}

/** A listing begun after this shows all that the step can ever have done. */
export const quietAt = ({ sendBy }: OpenStep, lagWindow: number): number => sendBy + LONGEST_REQUEST_MS + lagWindow

export interface Claim {
  readonly run: string
  /** A hash of what it wants. Runs that want the same share the work. */
  readonly wants: string
  readonly startedAt: number
}

export type Change =
  | { readonly kind: "launched"; readonly labels: Labels; readonly machines: readonly Omit<Machine, "labels">[] }
  | { readonly kind: "ended"; readonly state: "terminating" | "terminated"; readonly ids: readonly string[] }
  | { readonly kind: "adopted"; readonly marks: Labels; readonly machines: readonly Machine[] }
  | { readonly kind: "disowned"; readonly ids: readonly string[] }
  | { readonly kind: "doubtful"; readonly ids: readonly string[] }
  /** `withdrawn` is the targets from before, where they came down with no member going. */
  | { readonly kind: "group"; readonly group: GroupRef; readonly withdrawn?: Targets }
  | { readonly kind: "template"; readonly template: Template }
  | { readonly kind: "placement"; readonly group: PlacementGroup }
  | { readonly kind: "gone"; readonly resource: "group" | "template" | "placement"; readonly id: string }

export type Recent = Change & {
  readonly at: number
  /** Present where it was dated in the future, so that it may really be hours old. */
  readonly isRedated?: true
  /** Present where marks were changed by a step that had another sender, whose own request may yet arrive. */
  readonly mayEcho?: true
}

/** After this, no request of the step behind a result can arrive. */
export const lastEchoOf = ({ at, mayEcho }: Recent): number =>
  mayEcho ? at + SENDING_WINDOW_MS + LONGEST_REQUEST_MS + CLOCK_ERROR_MS : -Infinity

/** An acquire, or an atomic apply, that has begun to launch and has not ended. */
export interface Unfinished {
  /** The key's mark. */
  readonly key: string
  /** Machines marked with this number or a later one are its own. */
  readonly from: number
  readonly at: number
}
