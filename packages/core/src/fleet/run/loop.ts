// The one loop behind every call that changes a fleet: write down what you will do, do it, write down what happened.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { someOf } from "../../base/words.ts"
import { THE_CLOUD, THE_JOURNAL } from "../../client/guard.ts"
import { launchChanges } from "../../journal/changes.ts"
import { claimFor, close, inOrder, join, open, startEpoch } from "../../journal/edits.ts"
import { launchesInSight } from "../../journal/overlay.ts"
import { VERSION_1_SENDER } from "../../journal/record-format.ts"
import { type OpenStep, quietAt, SENDING_WINDOW_MS } from "../../journal/record.ts"
import { amend, FleetkitError } from "../../model/errors.ts"
import { type CloudEffect, suspendThrowing } from "../../runtime/cloud-effect.ts"
import { timeRanOut } from "../../runtime/deadline.ts"
import { type Step, victimsOf } from "../../state/step.ts"
import { Backoff } from "./backoff.ts"
import { claimOf, isSuperseded, SUPERSEDED } from "./claims.ts"
import { Draining, THE_HOOK } from "./draining.ts"
import { note } from "./findings.ts"
import { GatePass } from "./gate-pass.ts"
import { ANOTHER_WRITER, type Decision, type Goal, type Moment } from "./goal.ts"
import { insistOnZones, isInDoubt, look, ZONE_REMEDY } from "./look.ts"
import { earliestSteps, fittingTheirWindow, inTheWay, removingOnly } from "./next-steps.ts"
import type { Run } from "./run.ts"
import { Sender } from "./send-steps.ts"

/** How a run ended. */
export interface Converged<Found> {
  readonly last: Found
  /** What it was still waiting for when time ran out. */
  readonly waiting: string | undefined
  readonly superseded: boolean
}

/** Runs rounds until the goal has nothing left to do. The run must have looked at the fleet. */
export function converge<Found extends Decision>(run: Run, goal: Goal<Found>): CloudEffect<Converged<Found>> {
  return Effect.suspend(() => new Loop(run, goal).toTheEnd())
}

/** A sound run needs a round for each phase, and one for each fallback or paced batch. Many more is a bug. */
const ROUNDS_WITHOUT_REFUSAL = 16
const MOST_ROUNDS = 20_000
/** Steps are not planned from a listing older than this, nor a removal from one taken before a slow drain. */
const STALE_MS = 30_000
const SLOW_DRAIN_MS = 1000

const UNKNOWN_OUTCOME = "the cloud to list what an interrupted run did"

/** Something to wait for, after which the loop moves again, unless it gives the end. */
type Move<Found> = CloudEffect<Converged<Found> | void>

/**
 * The client's other calls change the shared state whenever this one waits. So each move is chosen synchronously, from
 * the state as it is, and steps are proposed in the same breath as they are decided.
 */
class Loop<Found extends Decision> {
  readonly #run: Run
  readonly #goal: Goal<Found>
  readonly #backoff: Backoff
  readonly #draining: Draining
  readonly #sender: Sender
  readonly #pass: GatePass
  #last: Found | undefined
  #rounds = 0
  #hasClaimed = false
  #isStopping = false
  /** Set once nothing more may be sent: with what was awaited then, and the time from which the last write counts. */
  #over: { readonly awaited?: string; readonly superseded?: true; readonly at: number } | undefined

  constructor(run: Run, goal: Goal<Found>) {
    this.#run = run
    this.#goal = goal
    this.#backoff = new Backoff(run)
    this.#draining = new Draining(run, goal.drainsAtOnce)
    this.#sender = new Sender(run, goal, this.#draining)
    this.#pass = new GatePass(run.client.launchGate, run.guard)
  }

  toTheEnd(): CloudEffect<Converged<Found>> {
    const { guard } = this.#run
    return Effect.gen({ self: this }, function* () {
      while (this.#rounds < MOST_ROUNDS) {
        const now = yield* Clock.currentTimeMillis
        const result = yield* Effect.result(suspendThrowing(() => this.#move(now)))
        if (Result.isSuccess(result)) {
          if (result.success) return result.success
          continue
        }
        const awaited = this.#over ? undefined : guard.cutShort(result.failure)
        if (awaited === undefined) return yield* this.#fail(result.failure)
        this.#over = { awaited, at: yield* Clock.currentTimeMillis }
      }
      return yield* Effect.fail(
        new FleetkitError("Unknown", `The fleet did not settle in ${MOST_ROUNDS} rounds. This is a bug.`),
      )
    }).pipe(
      Effect.ensuring(
        Effect.andThen(
          this.#pass.leave,
          Effect.sync(() => this.#sender.letGo()),
        ),
      ),
    )
  }

  #move(now: number): Move<Found> {
    const [run, goal] = [this.#run, this.#goal]
    const { state, guard, putOff } = run
    if (isSuperseded(run, goal, this.#hasClaimed)) this.#over ??= { superseded: true, at: now }
    if (now >= guard.deadline) this.#over ??= { awaited: this.#last?.waiting ?? "the remaining steps", at: now }
    if (this.#over) return this.#wrapUp(now)

    if (!state.isSound) return look(run)
    if (goal.zones?.some((zone) => state.view.unreachable.has(zone)))
      return insistOnZones(run, (zone) => !!goal.zones?.includes(zone), ZONE_REMEDY)
    if (isInDoubt(state)) return this.#lookAgain("the cloud to confirm journal entries that were dated in the future")
    const open = state.openSteps.filter((step) => goal.concerns(step))
    if (open.length > 0) return this.#finish(open, now)
    if (putOff.needsReview) return guard.wait(THE_CLOUD, putOff.review(goal.waitsForTemplates, now, guard.giveUpAt))

    const decision = this.#decide(now)
    if (decision.inquiry) return decision.inquiry
    const steps = earliestSteps(run, decision)
    if (steps.length === 0) return this.#waitOrEnd(decision, decision.waiting, now)
    if (steps.some((step) => putOff.mustWait(step, now)))
      return this.#waitOrEnd(decision, "machines to finish shutting down", now)
    const blockers = inTheWay(state, steps)
    if (blockers.length > 0) return this.#finish(blockers, now)
    if (now - state.lookedAt > STALE_MS) return look(run)
    return this.#drainAndSend(decision, fittingTheirWindow(run, steps), now)
  }

  #decide(now: number): Found {
    const { progress } = this.#run
    this.#sender.noteUnansweredLaunches()
    const isStruggling =
      this.#rounds >= ROUNDS_WITHOUT_REFUSAL || progress.attempts.some(({ refusals }) => refusals.length > 0)
    this.#isStopping ||= !!this.#over || !!progress.failure || (this.#isLate(now) && isStruggling)
    const decision = (this.#last = this.#goal.decide(this.#moment(now)))
    note(this.#run, decision, now)
    if (decision.plan) progress.emit({ kind: "planned", plan: decision.plan })
    return decision
  }

  #moment(now: number): Moment {
    return { now, isFirst: !this.#last, isStopping: this.#isStopping, drained: this.#draining.drained }
  }

  #isLate(now: number): boolean {
    const { giveUpAt, deadline } = this.#run.guard
    return now >= Math.min(giveUpAt, deadline - (this.#goal.rollbackMs ?? 0))
  }

  /** Every machine that a round removes has just been let go by the drain hook. */
  #drainAndSend(decision: Found, steps: readonly Step[], now: number): Move<Found> {
    const draining = this.#draining
    const victims = steps.flatMap(victimsOf)
    const unasked = draining.unasked(victims)
    if (unasked.length === 0) return this.#send(decision, steps, now)
    if (unasked.length < victims.length && draining.isSliceOver(now)) {
      const drained = victims.filter(({ id }) => draining.drained.has(id))
      return this.#send(decision, removingOnly(this.#run, new Set(drained.map(({ id }) => id))), now)
    }
    if (draining.isOutOfTime(now)) return Effect.sync(() => void (this.#over = { awaited: THE_HOOK, at: now }))
    return Effect.gen({ self: this }, function* () {
      yield* draining.askForSlice(unasked, decision.substitutes, now)
      // Other machines may have been preempted meanwhile, so that these are needed after all.
      if ((yield* Clock.currentTimeMillis) - now > SLOW_DRAIN_MS) yield* look(this.#run)
    })
  }

  #send(decision: Found, wanted: readonly Step[], now: number): Move<Found> {
    const [run, goal] = [this.#run, this.#goal]
    const { client, state, progress, lessons } = run
    const admitted = this.#pass.admit(wanted, now)
    if ("wait" in admitted) return admitted.wait

    const sending = { sendBy: now + SENDING_WINDOW_MS, senders: [run.id] }
    const steps = admitted.steps.map((step): OpenStep => ({
      ...step,
      ...sending,
      key: goal.keyOf(step),
      token: client.token(),
    }))
    const claim = claimOf(run, goal)
    const edits = [
      ...(state.record.current.epoch ? [] : [startEpoch(client.token().slice(0, 8))]),
      ...(claim ? [claimFor(claim)] : []),
      ...(decision.opening ? [decision.opening] : []),
      open(steps),
    ]
    const gains = (): number => progress.advances + progress.kept.size + lessons.changes
    const [gainsBefore, failuresBefore] = [gains(), this.#sender.failures]
    const sent = this.#sender.writeAndSend(inOrder(edits), new Set(steps.map(({ token }) => token)), true)
    return Effect.gen({ self: this }, function* () {
      if (!(yield* sent)) return
      yield* this.#pass.leave
      this.#rounds++
      this.#hasClaimed = true
      this.#draining.forget()
      // A rollback or a tidying that fails would only be planned again.
      if (this.#sender.failures > failuresBefore && (this.#isStopping || decision.undone))
        this.#over = { at: yield* Clock.currentTimeMillis }
      // The same steps would be planned again, as after a throttle.
      else if (gains() === gainsBefore && !progress.failure)
        yield* this.#backoff.pause("the cloud to take more requests")
    })
  }

  /** Sees open steps through: sends them again, or waits until a listing must show whatever they did. */
  #finish(steps: readonly OpenStep[], now: number): Move<Found> {
    const [run, sender] = [this.#run, this.#sender]
    const { state, guard, progress, client } = run
    const [inHand] = steps.flatMap(({ token }) => state.inHand.get(token) ?? [])
    if (inHand) return guard.wait(ANOTHER_WRITER, inHand.await)
    if (progress.failure) return Effect.fail(progress.failure)

    const sendable = steps.filter((step) => sender.canSend(step, now))
    if (sendable.length > 0) {
      this.#goal.admit?.(sendable)
      const tokens = sendable.map(({ token }) => token)
      return Effect.asVoid(
        sender.writeAndSend(inOrder(tokens.map((token) => join(token, run.id))), new Set(tokens), false),
      )
    }
    const [whole] = launchesInSight(state.view, steps).filter(
      ({ step, missing }) => missing === 0 && !step.senders.includes(VERSION_1_SENDER),
    )
    if (whole) {
      const machines = whole.machines.map(({ labels: _labels, ...machine }) => machine)
      return Effect.sync(() => sender.note(close(whole.step.token, launchChanges(whole.step, machines), now)))
    }
    if (sender.serverError && steps.some(({ failure }) => failure)) {
      const isInTime = steps.every((step) => quietAt(step, client.lagWindowMs) < guard.deadline)
      if (!isInTime || !this.#goal.canGoElsewhere?.(this.#moment(now))) return Effect.fail(sender.serverError)
    }
    return this.#lookAgain(UNKNOWN_OUTCOME)
  }

  #waitOrEnd(decision: Found, waiting: string | undefined, now: number): Move<Found> {
    const isLast = waiting === undefined || this.#isLate(now) || this.#run.progress.failure
    return isLast ? this.#end(decision, waiting, now) : this.#lookAgain(waiting)
  }

  #lookAgain(awaited: string): Move<Found> {
    this.#draining.forget()
    return this.#pass.leave.pipe(
      Effect.andThen(this.#save(this.#run.guard.deadline)),
      Effect.andThen(this.#backoff.pause(awaited)),
      Effect.andThen(this.#run.guard.wait(awaited, look(this.#run))),
    )
  }

  /** Ends a run that may send nothing more, with a report if it is known what the fleet has. */
  #wrapUp(now: number): Move<Found> {
    const { state, progress } = this.#run
    const { awaited, superseded } = this.#over ?? {}
    if (superseded) {
      // The later run may have made what this run's spec could have only by replacing it.
      const decided = Result.try(() => this.#decide(now))
      const last = Result.isSuccess(decided) ? decided.success : this.#last
      if (!last) return Effect.fail(new FleetkitError("Conflict", SUPERSEDED))
      return Effect.as(this.#save(now), { last, waiting: undefined, superseded })
    }
    if (state.openSteps.some((step) => this.#goal.concerns(step)) || isInDoubt(state))
      return Effect.fail(progress.failure ?? this.#sender.serverError ?? timeRanOut(awaited ?? UNKNOWN_OUTCOME))
    const decision = this.#decide(now)
    const isDone = decision.waiting === undefined && earliestSteps(this.#run, decision).length === 0
    return this.#end(decision, isDone ? undefined : awaited, now)
  }

  #end(last: Found, waiting: string | undefined, now: number): Move<Found> {
    const { state, guard, progress } = this.#run
    if (last.undone) {
      const error = progress.failure ?? timeRanOut(waiting ?? "the remaining steps")
      return Effect.fail(amend(error, {}, `${error.message} ${last.undone}`))
    }
    const closing = last.closing && state.record.propose(last.closing)
    return Effect.gen({ self: this }, function* () {
      const from = this.#over?.at ?? now
      if (closing) yield* guard.finish(THE_JOURNAL, state.record.write(), from)
      if (closing && closing.outcome !== "written") return
      yield* this.#save(from)
      if (progress.failure) return yield* Effect.fail(progress.failure)
      const { spared } = this.#draining
      if (spared.length > 0) progress.warn(`These machines were drained, and are still running: ${someOf(spared)}.`)
      return { last, waiting, superseded: false }
    })
  }

  /** Writes what the run has found out, however many other writers get there first. */
  #save(from: number): CloudEffect<void> {
    const { state, guard } = this.#run
    const isSaved = (): boolean => !this.#sender.hasUnsaved
    return Effect.suspend(() =>
      isSaved()
        ? Effect.void
        : guard.finish(THE_JOURNAL, Effect.repeat(Effect.suspend(state.record.write), { until: isSaved }), from),
    )
  }

  /** Whatever ends the run, what it found out is worth writing down, unless the journal is what failed. */
  #fail(error: FleetkitError): CloudEffect<never> {
    if (error.tag === "Journal") return Effect.fail(error)
    return Effect.flatMap(Clock.currentTimeMillis, (now) =>
      Effect.andThen(Effect.ignore(this.#save(this.#over?.at ?? now)), Effect.fail(error)),
    )
  }
}
