import type { ReadyEffect } from "../client/effect-options.ts"
import type { Machine } from "../driver/nodes.ts"
import type { Run } from "../fleet/run/run.ts"
import type { ReplacementCause } from "../model/run-options.ts"
import { Mark } from "../state/marks.ts"
import { isWorking } from "../state/view.ts"
import type { Budget } from "./budget.ts"
import { Readiness } from "./readiness.ts"

/** One failed check, as just after a restart, is too little to give a machine up. */
const CONFIRMED_MS = 30_000
/** The cloud may take a spot successor through no fault of its own, but hardly this many in a row. */
const MOST_SPOT_DEATHS = 3

interface Seen {
  machine: Machine
  readonly since: number
  endedAt?: number
  isSuccessor?: true
  wasReady?: true
  hasFailed?: true
  /** Why this caller chose to replace it. */
  cause?: ReplacementCause
  /** Since when it has been set aside. */
  asideSince?: number
}

/** A machine that ended without this caller's doing. */
export interface Loss {
  readonly machine: Machine
  readonly bornAt: number
  readonly wasAside: boolean
}

/** What one `roll` or `keep` has seen of the fleet's machines over time. Losing it costs only some waiting. */
export class Watch {
  readonly readiness: Readiness
  readonly #seen = new Map<string, Seen>()
  #spotDeaths = { count: 0, at: -Infinity }
  #failure: { readonly message: string; readonly at: number } | undefined

  constructor(ready: ReadyEffect | undefined) {
    this.readiness = new Readiness(ready)
  }

  /** The last successor that failed, in words. */
  get failure(): { readonly message: string; readonly at: number } | undefined {
    return this.#failure
  }

  /** Takes in the run's view, and returns the machines that have been lost since the last. */
  look({ state, progress, client }: Run, budget: Budget, now: number): Loss[] {
    const { machines, unreachable } = state.view
    const listed = new Map(machines.filter(({ labels }) => !labels[Mark.key]).map((each) => [each.id, each]))
    const losses: Loss[] = []
    for (const [id, seen] of this.#seen) {
      const machine = listed.get(id)
      // A listing that goes backwards can lack a young member, or bring a dead machine back.
      const mayBeUnlisted =
        unreachable.has(seen.machine.zone) || (!!seen.machine.group && now - seen.since <= client.lagWindowMs)
      if (seen.endedAt !== undefined) {
        if (now - seen.endedAt > client.lagWindowMs && !(machine?.state === "stopped")) this.#forget(id)
      } else if (progress.removed.has(id)) seen.endedAt = now
      else if (machine ? !isWorking(machine) : !mayBeUnlisted) losses.push(this.#lost(seen, machine, now))
    }

    for (const machine of listed.values()) {
      if (!isWorking(machine)) continue
      const seen = this.#seen.get(machine.id) ?? { machine, since: now }
      this.#seen.set(machine.id, Object.assign(seen, { machine }))
      this.readiness.listed(machine, now)
      if (seen.wasReady || !this.isReady(machine.id, budget)) continue
      seen.wasReady = true
      if (seen.isSuccessor) this.#spotDeaths.count = 0
    }
    return losses
  }

  /** Notes a successor, and gives it up once it is overdue. */
  follow(id: string, budget: Budget, now: number): void {
    const seen = this.#seen.get(id)
    if (!seen) return
    seen.isSuccessor = true
    if (this.#isOverdue(seen, budget, now))
      this.#fail(seen, `was not ready within ${budget.readyTimeoutMs / 1000} s`, now)
  }

  /** For a successor that came after the roll had stopped. */
  giveUp(id: string): void {
    const seen = this.#seen.get(id)
    if (seen && !seen.wasReady && seen.since > (this.#failure?.at ?? Infinity)) seen.hasFailed = true
  }

  forgive(id: string): void {
    const seen = this.#seen.get(id)
    if (seen?.hasFailed) Object.assign(seen, { hasFailed: false, isSuccessor: false })
  }

  isSuccessor(id: string): boolean {
    return this.#seen.get(id)?.isSuccessor === true
  }

  hasFailed(id: string): boolean {
    return this.#seen.get(id)?.hasFailed === true
  }

  isReady(id: string, { minReadyMs }: Budget): boolean {
    const { endedAt, hasFailed } = this.#seen.get(id) ?? {}
    return endedAt === undefined && !hasFailed && this.readiness.hasPassedFor(id, minReadyMs)
  }

  isFailing(id: string): boolean {
    return this.readiness.hasFailedFor(id, 0)
  }

  /** Whether it has never been ready, and may yet be. A successor is, until it is given up. */
  isStarting(id: string, budget: Budget, now: number): boolean {
    const seen = this.#seen.get(id)
    if (!seen) return true
    const isOld = this.isFailing(id) && now - bornAt(seen) >= budget.readyTimeoutMs
    return !seen.wasReady && !seen.hasFailed && (seen.isSuccessor === true || !isOld)
  }

  /** Whether it fails the check, and that is no passing fault of a machine that was ready. */
  keepsFailing(id: string): boolean {
    return this.readiness.hasFailedFor(id, this.#seen.get(id)?.wasReady ? CONFIRMED_MS : 0)
  }

  machineOf(id: string): Machine | undefined {
    return this.#seen.get(id)?.machine
  }

  causeOf(id: string): ReplacementCause | undefined {
    return this.#seen.get(id)?.cause
  }

  chose(id: string, cause: ReplacementCause): void {
    const seen = this.#seen.get(id)
    if (seen) seen.cause = cause
  }

  asideSince(id: string): number | undefined {
    return this.#seen.get(id)?.asideSince
  }

  /** Notes which machines are set aside, and returns those that were not before. */
  setAside(ids: ReadonlySet<string>, now: number): string[] {
    const fresh: string[] = []
    for (const [id, seen] of this.#seen) {
      if (!ids.has(id)) delete seen.asideSince
      else if (seen.asideSince === undefined) {
        seen.asideSince = now
        fresh.push(id)
      }
    }
    return fresh
  }

  #isOverdue(seen: Seen, { readyTimeoutMs }: Budget, now: number): boolean {
    const isConfirmed = now - seen.since >= Math.min(CONFIRMED_MS, readyTimeoutMs)
    return !seen.wasReady && isConfirmed && this.isFailing(seen.machine.id) && now - bornAt(seen) >= readyTimeoutMs
  }

  #lost(seen: Seen, machine: Machine = seen.machine, now: number): Loss {
    const { failedToStart, market, endReason, state } = machine
    const loss = { machine, bornAt: bornAt(seen), wasAside: seen.asideSince !== undefined }
    seen.endedAt = now
    if (!seen.isSuccessor) return loss

    // A wave that the cloud takes all at once counts once.
    if (market === "spot" && !seen.wasReady && seen.since >= this.#spotDeaths.at)
      this.#spotDeaths = { count: this.#spotDeaths.count + 1, at: now }
    const isAtFault =
      market === "spot" ? this.#spotDeaths.count >= MOST_SPOT_DEATHS : !seen.wasReady || state === "stopped"
    if (failedToStart || isAtFault)
      this.#fail(seen, `died${endReason ? ` (${endReason.code}: ${endReason.message})` : ""}`, now)
    return loss
  }

  #fail(seen: Seen, how: string, at: number): void {
    if (!seen.hasFailed) this.#failure = { message: `Successor ${seen.machine.id} ${how}`, at }
    seen.hasFailed = true
  }

  #forget(id: string): void {
    this.#seen.delete(id)
    this.readiness.forget(id)
  }
}

function bornAt({ machine, since }: Seen): number {
  return Date.parse(machine.launchedAt ?? "") || since
}
