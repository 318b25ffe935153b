// The one goal behind every replacement: launch the successor, wait until it is ready, drain, look again, end the old one.
import { workBudget } from "@fleetkit/kernel/internal"
import { groupBy } from "../base/lists.ts"
import type { Machine } from "../driver/nodes.ts"
import { bringToSpec } from "../fleet/bring-to-spec.ts"
import { type ApplyRequest, convergeToSpec, type SpecDecision } from "../fleet/goals/converge-to-spec.ts"
import { checkFirstDraft, mostRemovals, removalsSoFar } from "../fleet/goals/draft-checks.ts"
import { draftWithLessons } from "../fleet/goals/hints.ts"
import { Waste } from "../fleet/goals/waste.ts"
import { findingsOfGroups } from "../fleet/run/findings.ts"
import type { Decision, Goal, Moment } from "../fleet/run/goal.ts"
import type { Run } from "../fleet/run/run.ts"
import { finish } from "../journal/edits.ts"
import { CLOCK_ERROR_MS, NO_KEY, type OpenStep } from "../journal/record.ts"
import type { Report } from "../model/report.ts"
import type { ReplacementCause } from "../model/run-options.ts"
import type { Draft } from "../planner/assemble.ts"
import { type InventoryItem, inventoryOf } from "../planner/inventory/inventory.ts"
import { firstRoundOfNewFleet, type RoundInput, type Vacancy } from "../planner/inventory/round-input.ts"
import { removalSteps } from "../planner/remove/steps.ts"
import type { CloudEffect } from "../runtime/cloud-effect.ts"
import { Mark } from "../state/marks.ts"
import { Phase } from "../state/step.ts"
import { isLive, type View } from "../state/view.ts"
import { type Budget, budgetOf } from "./budget.ts"
import type { Duty, Standing } from "./duty.ts"
import { holdingDraft } from "./holding.ts"
import { nextMove } from "./move.ts"
import { dropIdleNotes, naming } from "./naming.ts"
import { Patience } from "./patience.ts"
import { Probing, THE_READY_HOOK } from "./probing.ts"
import { RoomMade } from "./room-made.ts"
import { checkRoomToSurge } from "./room.ts"
import { idOf, isOut, type Situation, situationOf } from "./situation.ts"
import type { Drafter, Setback } from "./wave.ts"

/** Another writer may be about to grow the group that it has just made a note for. */
const IDLE_NOTE_MS = 180_000

type Next = Pick<Decision, "actions" | "waiting" | "inquiry">

/** One run of the loop that replaces machines within a budget, and holds the fleet at its spec meanwhile. */
export class Replacing {
  readonly #run: Run
  readonly #request: ApplyRequest
  readonly #duty: Duty
  readonly #budget: Budget
  readonly #probing: Probing
  readonly #patience: Patience
  readonly #roomMade: RoomMade
  readonly #waste = new Waste()
  readonly #isNew: (machine: Machine) => boolean
  #standing: Standing | undefined
  #setback: Setback = { refused: [] }
  /** The places of machines that went before their successors, until a machine comes that was not `among` the fleet. */
  #vacated: { readonly places: readonly Vacancy[]; readonly among: ReadonlySet<string> } | undefined

  constructor(run: Run, request: ApplyRequest, duty: Duty) {
    this.#run = run
    this.#request = request
    this.#duty = duty
    this.#budget = budgetOf(request.resolved.spec)
    this.#probing = new Probing(run)
    this.#patience = new Patience(run, this.#budget)
    this.#roomMade = new RoomMade(run)
    this.#isNew = newcomersOf(run)
  }

  /** Present once the spec has passed the checks of a first draft. */
  get standing(): Standing | undefined {
    return this.#standing
  }

  /** Its goal wants what an apply of the same spec wants, so that neither supersedes the other. */
  converge(): CloudEffect<Report> {
    return bringToSpec(this.#run, this.#request, (run, request) => {
      const ordinary = convergeToSpec(run, request)
      return {
        ...ordinary,
        drainsAtOnce: Infinity,
        tidiesIfItCan: true,
        concerns: (step) => ordinary.concerns(step) && !this.#overtakes(step),
        decide: (moment) => this.#decide(moment, request, ordinary),
      }
    })
  }

  /** An interruption does not wait for the launch or the termination of a wave. */
  #overtakes({ kind, key, token }: OpenStep): boolean {
    const isPlain = key === NO_KEY && (kind === "launch" || kind === "terminate")
    return this.#duty.reach === "top-up" && isPlain && this.#run.state.inHand.has(token)
  }

  get #stopped(): string | undefined {
    return this.#duty.reach === "finish" ? (this.#duty.watch.failure?.message ?? this.#patience.stalled) : undefined
  }

  get #buysNoMore(): boolean {
    return this.#stopped !== undefined || this.#waste.isEndless
  }

  #decide(moment: Moment, request: ApplyRequest, ordinary: Goal<SpecDecision>): SpecDecision {
    const run = this.#run
    const { resolved, show } = request
    // A termination in flight has made no room yet, so only launches are taken as done.
    const view = run.state.viewAssuming(
      run.state.openSteps.filter((step) => step.kind === "launch" && this.#overtakes(step)),
    )
    // A wave is never atomic: rolling one back would end the successors of all the earlier ones.
    const piecemeal = { ...request, resolved: { ...resolved, spec: { ...resolved.spec, atomic: false } } }
    const work = workBudget()
    const draftWith: Drafter = (more) => draftWithLessons(run, piecemeal, view, moment, { budget: work, ...more }).draft
    const situation = this.#takeStock(view, moment.now)
    const draft = holdingDraft(situation, draftWith, this.#preferences(situation, moment))
    const first = moment.isFirst ? this.#checkFirst(situation, draft, draftWith) : undefined

    const isFilling = draft.needs.length > 0 && draft.unwanted.length + situation.interrupted.size === 0
    const isAtomic = resolved.spec.atomic && isFilling && !this.#vacated
    const next = isAtomic ? undefined : this.#next(situation, draft, draftWith, moment)
    const isUnfinished = !!next && (next.actions.length > 0 || next.inquiry !== undefined)
    const isCutShort = isUnfinished || next?.waiting !== undefined
    this.#standing = { situation, draft, ...this.#setback, stopped: this.#stopped, isCutShort }
    this.#duty.decided?.(this.#standing)
    if (!next) return ordinary.decide(moment)

    // What an atomic apply has launched is whole, and no later shortage may roll it back.
    const filled = draft.needs.length === 0 && run.state.unfinished(NO_KEY) && finish(NO_KEY)
    return {
      ...findingsOfGroups(draft, run.lessons),
      ...(moment.isStopping ? { actions: [], waiting: isUnfinished ? "the remaining steps" : next.waiting } : next),
      ...(filled && { opening: filled, closing: filled }),
      ...(first && show && this.#duty.reach === "finish" && { plan: show(first) }),
      draft,
    }
  }

  /** Returns the draft of a plain apply, which is what limits and saved plans are judged by. */
  #checkFirst(situation: Situation, draft: Draft, draftWith: Drafter): Draft {
    const { resolved, saved } = this.#request
    const isQuiet = situation.predecessors.length + draft.unwanted.length + draft.needs.length === 0
    const first = isQuiet ? draft : draftWith({})
    checkFirstDraft(resolved, saved, first, this.#run.progress)
    const items = [...situation.candidates.values()].map(({ item }) => item)
    if (this.#duty.reach === "finish") checkRoomToSurge(resolved, first, items, draftWith)
    return first
  }

  /** Brings the watch and the lessons up to date with the view. */
  #takeStock(view: View, now: number): Situation {
    const [run, duty, budget] = [this.#run, this.#duty, this.#budget]
    const { resolved, allowReplace } = this.#request
    const { watch, reach } = duty
    const losses = reach === "top-up" ? [] : watch.look(run, budget, now)
    duty.looked?.(losses, now)
    // Room that was made by ending its own purchases is no reason to ask again for what was refused.
    if (!this.#waste.isEndless) this.#roomMade.look(now)

    const inventory = inventoryOf(resolved, { ...firstRoundOfNewFleet(), view, allowReplace })
    const situation = situationOf(run, { resolved, budget, duty, now, inventory }, this.#stopped !== undefined)
    if (reach === "top-up") return situation

    const aside = new Set(situation.predecessors.map(idOf))
    const open = inventory.successions.filter(({ predecessors }) => predecessors.some(({ id }) => aside.has(id)))
    const newcomers = reach === "finish" ? inventory.own.map(({ machine }) => machine).filter(this.#isNew) : []
    // The successors of an earlier version say nothing about this one.
    const drifted = new Set(situation.working.filter(({ drift }) => drift).map(idOf))
    for (const { id } of [
      ...open.flatMap(({ successors }) => successors).filter(({ id }) => !drifted.has(id)),
      ...newcomers,
    ]) {
      watch.follow(id, budget, now)
      if (this.#stopped !== undefined) watch.giveUp(id)
    }
    this.#announce(situation, watch.setAside(aside, now))
    this.#patience.look(situation)
    if (inventory.own.some((item) => this.#vacated?.among.has(idOf(item)) === false)) this.#vacated = undefined
    return situation
  }

  #announce({ candidates, interrupted }: Situation, ids: readonly string[]): void {
    const causeOf = (id: string): ReplacementCause | undefined =>
      interrupted.has(id) ? "interruption" : (this.#duty.watch.causeOf(id) ?? candidates.get(id)?.causes[0])
    for (const [reason, some] of groupBy(ids, causeOf))
      if (reason) this.#run.progress.emit({ kind: "replacing", reason, ids: some })
  }

  #preferences(situation: Situation, { drained }: Moment): Partial<RoundInput> {
    const down = situation.working.map(idOf).filter((id) => isOut(situation, id))
    return {
      // A saved plan has chosen what a shrink removes.
      ...(!this.#request.saved && { removeFirst: new Set([...drained, ...down]) }),
      ...(this.#vacated && { vacancies: this.#vacated.places }),
      ...(this.#buysNoMore && { mostToAdd: 0 }),
    }
  }

  #next(situation: Situation, draft: Draft, draftWith: Drafter, moment: Moment): Next {
    const { duty, now, predecessors, interrupted, named } = situation
    const unnamed = predecessors.filter((item) => interrupted.has(idOf(item)) && !named.has(idOf(item)))
    const adding = naming(situation, unnamed, draft, Phase.grow)
    if (adding.length > 0 || duty.reach === "top-up") return { actions: adding, waiting: undefined }

    const inquiry = this.#probing.afterLook(situation)
    if (inquiry) return { actions: [], waiting: THE_READY_HOOK, inquiry }
    const isBlind = this.#run.state.view.unreachable.size > 0
    const next = isBlind ? undefined : this.#replace(situation, draft, draftWith, moment)
    if (next) return next

    const waiting =
      duty.reach === "finish"
        ? this.#patience.awaited(
            situation,
            draft,
            this.#stopped !== undefined,
            !this.#waste.isEndless && this.#roomMade.ending.length > 0,
          )
        : draft.waiting
    const isOver = duty.reach === "finish" && waiting === undefined
    // What follows a removal counts on it, as a template's deletion does.
    const tidying = draft.victims.length > 0 ? [] : draft.next
    const notes = isBlind ? [] : dropIdleNotes(situation, isOver ? Infinity : now - IDLE_NOTE_MS)
    return { actions: [...tidying, ...notes], waiting }
  }

  #replace(situation: Situation, draft: Draft, draftWith: Drafter, { drained }: Moment): Next | undefined {
    const { client, guard, state, progress, lessons } = this.#run
    const { watch } = this.#duty
    // Another writer may have seen a successor ready and ended its predecessor. Then only failing the check condemns it.
    const hasSpare = situation.predecessors.length + draft.unwanted.length > 0
    for (const machine of hasSpare ? [] : state.view.machines)
      if (machine.state === "running" && !watch.isFailing(machine.id)) watch.forgive(machine.id)
    const spent = state.view.machines.filter((each) => this.#isSpent(each) && !situation.mustStay.has(each.id))
    if (spent.length > 0) return removing(situation, spent)

    const {
      ending,
      vacated,
      wave,
      refused = [],
      limitHit,
    } = nextMove(situation, draft, draftWith, {
      drained,
      unsure: state.view.doubtful,
      // Each call starts the wait anew, so short ones would never get past it.
      doubtMs: guard.deadline - guard.startedAt > 2 * client.lagWindowMs ? client.lagWindowMs : 0,
      removals: mostRemovals(situation.resolved, this.#request.saved) - removalsSoFar(progress),
      hasStopped: this.#buysNoMore,
      isRejected: lessons.ruledOut.some(({ kind }) => kind === "rejected"),
    })
    this.#setback = { refused, limitHit }
    if (wave) {
      for (const item of wave.items) watch.chose(idOf(item), wave.cause)
      return { actions: naming(situation, wave.items, wave.draft, Phase.templates), waiting: wave.draft.waiting }
    }
    if (!ending) return undefined

    const inquiry = this.#probing.beforeRemoval(situation, drained.size)
    if (inquiry) return { actions: [], waiting: THE_READY_HOOK, inquiry }
    // Those that have drained do not wait for others whose successors became ready meanwhile.
    const done = ending.filter((item) => drained.has(idOf(item)))
    const isWasted = (item: InventoryItem): boolean =>
      this.#isNew(item.machine) &&
      (draft.unwanted.includes(item) || watch.isStarting(idOf(item), this.#budget, situation.now))
    this.#waste.removing(ending.map(idOf), ending.every(isWasted))
    if (vacated) this.#vacated = { places: vacated, among: new Set(situation.working.map(idOf)) }
    if (vacated && done.length === 0)
      this.#announce(
        situation,
        ending.map(idOf).filter((id) => watch.asideSince(id) === undefined),
      )
    return removing(
      situation,
      (done.length > 0 ? done : ending).map(({ machine }) => machine),
    )
  }

  /** A successor that was given up, or a machine that could not start and was left stopped. */
  #isSpent(machine: Machine): boolean {
    const isDud = machine.failedToStart === true && machine.group === undefined && !machine.labels[Mark.key]
    return isLive(machine) && (this.#duty.watch.hasFailed(machine.id) || (isDud && this.#duty.reach === "pass"))
  }
}

function removing({ inventory: { groups, outdatedGroups } }: Situation, machines: readonly Machine[]): Next {
  const steps = removalSteps(machines, [...groups, ...outdatedGroups])
  return { actions: steps.map((step) => ({ phase: Phase.shrink, step })), waiting: undefined }
}

/** Tells the machines that came after a run began. A first listing that is stale can lack an older one. */
export function newcomersOf({ state, guard }: Run): (machine: Machine) => boolean {
  const atFirst = new Set(state.view.machines.map(({ id }) => id))
  return ({ id, launchedAt }) => !atFirst.has(id) && !(Date.parse(launchedAt ?? "") < guard.startedAt - CLOCK_ERROR_MS)
}
