import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type * as Latch from "effect/Latch"
import { unique } from "../../base/lists.ts"
import type { Client } from "../../client/client.ts"
import type { PlacementMember } from "../../driver/placement.ts"
import { disownedIn, expectedChanges, fromFirst, remarkedBy } from "../../journal/changes.ts"
import { type Edit, forgetBefore, gainedIn, inOrder } from "../../journal/edits.ts"
import { launchesInSight, overlay } from "../../journal/overlay.ts"
import {
  type FleetRecord,
  lastEchoOf,
  type OpenStep,
  quietAt,
  type Recent,
  type Unfinished,
} from "../../journal/record.ts"
import { SharedRecord } from "../../journal/shared-record.ts"
import type { CloudEffect } from "../../runtime/cloud-effect.ts"
import { batched, WhileInUse } from "../../runtime/shared.ts"
import { type FleetRef, fleetSelector, hasLabels, Mark, resourceName } from "../../state/marks.ts"
import { EMPTY_VIEW, isLive, type Listing, type View } from "../../state/view.ts"
import { observe, type Wanted } from "./observe.ts"

/** Calls that poll for a few machines each would otherwise list without a break. */
const LEAST_MS_BETWEEN_POLLS = 1000

const states = new WeakMap<Client, WhileInUse<FleetState>>()

/** Gives a call the state that it shares with the client's other calls on the same fleet. */
export function withFleetState<A>(
  client: Client,
  name: string,
  wanted: Wanted,
  body: (state: FleetState) => CloudEffect<A>,
): CloudEffect<A> {
  const open = states.get(client) ?? new WhileInUse()
  states.set(client, open)
  // A listing of a few ids must never stand in for a whole one.
  const key = `${name} ${wanted.onlyIds ? "some" : "all"}`
  return open.use(
    key,
    () => new FleetState(client, name),
    (state) => state.wanting(wanted, body(state)),
  )
}

/** What a client knows of a fleet: its journal record, and a listing that goes with it. */
export class FleetState {
  readonly fleet: FleetRef
  readonly record: SharedRecord
  /** The open steps that a call of this client is sending now. Another waits for it, and does not send them too. */
  readonly inHand: Map<string, Latch.Latch> = new Map()
  readonly #client: Client
  readonly #wanted = new Set<{ readonly wanted: Wanted }>()
  #listing: Listing = EMPTY_VIEW
  #listedIds: Set<string> | undefined
  #listedAt = -Infinity
  #lookedAt = -Infinity
  #rivalWritesBeforeListing = -1
  #view: { readonly view: View; readonly record: FleetRecord; readonly listing: Listing } | undefined

  constructor(client: Client, name: string) {
    this.fleet = { owner: client.owner, name }
    this.#client = client
    this.record = new SharedRecord(
      () => client.recordStore(name),
      (now) => inOrder([forgetBefore(this.#listedAt, client.lagWindowMs), this.#noteEarlyDeaths(now)]),
    )
  }

  /** When the listing began. */
  get listedAt(): number {
    return this.#listedAt
  }

  /** When it ended. */
  get lookedAt(): number {
    return this.#lookedAt
  }

  /**
   * Whether nothing can be missing from both the record and the listing. That holds if the record was read first, and
   * also for a later record, as long as it has forgotten nothing that this listing might lack.
   */
  get isSound(): boolean {
    return (
      this.#rivalWritesBeforeListing === this.record.rivalWrites || this.#listedAt >= this.record.current.listedAfter
    )
  }

  /** The steps whose outcome the listing may not show. */
  get openSteps(): OpenStep[] {
    return this.record.current.steps.filter((step) => !this.hasRunOut(step))
  }

  hasRunOut(step: OpenStep): boolean {
    return this.#listedAt > quietAt(step, this.#client.lagWindowMs)
  }

  /** The results that the listing may not show. */
  get changes(): Recent[] {
    return fromFirst(this.record.current.recent, ({ at }) => at >= this.#listedAt - this.#client.lagWindowMs)
  }

  get view(): View {
    const [record, listing] = [this.record.current, this.#listing]
    if (this.#view?.record !== record || this.#view.listing !== listing)
      this.#view = { record, listing, view: overlay(listing, this.changes, this.openSteps) }
    return this.#view.view
  }

  /** The view without the results and steps that were dated in the future, and may be hours old. */
  get trustedView(): View {
    const { changes, openSteps } = this
    const isTrusted = ({ isRedated }: Recent | OpenStep): boolean => !isRedated
    if (changes.every(isTrusted) && openSteps.every(isTrusted)) return this.view
    return overlay(this.#listing, changes.filter(isTrusted), openSteps.filter(isTrusted))
  }

  /** The view if these open steps went as asked, in place of whatever the listing shows of their launches. */
  viewAssuming(steps: readonly OpenStep[]): View {
    if (steps.length === 0) return this.view
    const inSight = new Set(launchesInSight(this.#listing, steps).flatMap(({ machines }) => machines))
    return overlay(
      { ...this.#listing, machines: this.#listing.machines.filter((machine) => !inSight.has(machine)) },
      [...this.changes, ...steps.flatMap((step, index) => expectedChanges(step, `(pending ${index + 1})`))],
      this.openSteps.filter((step) => !steps.includes(step)),
    )
  }

  /** The machines that the fleet has, or has just ended. Never a reason to remove one. */
  get knownIds(): ReadonlySet<string> {
    return new Set([...this.view.machines.map(({ id }) => id), ...this.endedIds])
  }

  /** The machines that the fleet has ended so lately that listings may show them alive. */
  get endedIds(): ReadonlySet<string> {
    return new Set(this.changes.flatMap((change) => (change.kind === "ended" ? change.ids : [])))
  }

  /** The machines that it has disowned so lately that listings may show its marks on them. */
  get disownedIds(): ReadonlySet<string> {
    return disownedIn(this.changes)
  }

  /** Whether the fleet gave a machine its name. It may have ended long ago, or have been disowned. */
  hasNamed(id: string): boolean {
    return id.startsWith(resourceName(this.fleet, ""))
  }

  /** Tags take no token. So a late copy of the last change to these machines' marks would undo the next. */
  mayBeOvertaken(ids: readonly string[], now: number): boolean {
    const echoing = new Set(this.record.current.recent.filter((change) => now < lastEchoOf(change)).flatMap(remarkedBy))
    return ids.some((id) => echoing.has(id))
  }

  /** Whether it is known where each of these machines is. A name does not say, so it could be in a silent zone. */
  hasFound(ids: readonly string[]): boolean {
    const found = new Set(this.view.machines.map(({ id }) => id))
    return ids.every((id) => found.has(id))
  }

  /** The members of a placement group that are someone else's. */
  foreignAmong(members: readonly PlacementMember[]): PlacementMember[] {
    const [known, disowned] = [this.knownIds, this.disownedIds]
    const looksOurs = ({ id, labels }: PlacementMember): boolean =>
      labels ? hasLabels(labels, fleetSelector(this.fleet)) : this.hasNamed(id)
    return members.filter((member) => disowned.has(member.id) || !(known.has(member.id) || looksOurs(member)))
  }

  isListed(id: string): boolean {
    return (this.#listedIds ??= new Set(this.#listing.machines.map((machine) => machine.id))).has(id)
  }

  unfinished(key: string): Unfinished | undefined {
    return this.record.current.unfinished.find((entry) => entry.key === key)
  }

  /** Has every listing serve this need too, while `effect` runs. */
  wanting<A>(wanted: Wanted, effect: CloudEffect<A>): CloudEffect<A> {
    const entry = { wanted }
    return Effect.acquireUseRelease(
      Effect.sync(() => this.#wanted.add(entry)),
      () => effect,
      () => Effect.sync(() => this.#wanted.delete(entry)),
    )
  }

  /** Reads the record and then the cloud, once for all the calls that ask meanwhile. */
  readonly refresh: () => CloudEffect<void> = batched<void, void>("in-turn", () =>
    Effect.gen({ self: this }, function* () {
      const all = [...this.#wanted].map(({ wanted }) => wanted)
      const onlyIds = all.some((wanted) => wanted.onlyIds)
        ? unique(all.flatMap((wanted) => wanted.onlyIds ?? []))
        : undefined
      const tooSoon = this.#listedAt + LEAST_MS_BETWEEN_POLLS - (yield* Clock.currentTimeMillis)
      if (onlyIds && tooSoon > 0) yield* Effect.sleep(tooSoon)

      yield* this.record.read
      const [rivalWrites, listedAt] = [this.record.rivalWrites, yield* Clock.currentTimeMillis]
      const { driver, bareFleets } = this.#client
      const placements = all.some((wanted) => wanted.placements)
      const isBare = !placements && bareFleets.has(this.fleet.name, this.record.current, listedAt)
      const listing = yield* observe(driver, fleetSelector(this.fleet), {
        placements,
        isBare,
        ...(onlyIds && { onlyIds }),
      })
      const hasTemplates = listing.templates.length > 0
      if (!onlyIds && (!isBare || hasTemplates)) bareFleets.listed(this.fleet.name, hasTemplates, listedAt)
      if (isAhead(listing, this.record.current)) yield* this.record.read

      this.#lookedAt = yield* Clock.currentTimeMillis
      this.#listing = listing
      this.#listedIds = undefined
      this.#listedAt = listedAt
      this.#rivalWritesBeforeListing = rivalWrites
    }),
  )

  /**
   * A machine can be launched and preempted within one lag window. A later listing that goes backwards lacks it, and the
   * record's "launched" would then bring it back to life. So its death is recorded too.
   */
  #noteEarlyDeaths(at: number): Edit {
    const { changes } = this
    const young = gainedIn(changes)
    for (const change of changes) if (change.kind === "ended") for (const id of change.ids) young.delete(id)
    const ids = this.#listing.machines
      .filter((machine) => !isLive(machine) && young.has(machine.id))
      .map(({ id }) => id)
    return (record) =>
      ids.length > 0
        ? { ...record, recent: [...record.recent, { kind: "ended", state: "terminating", ids, at }] }
        : record
  }
}

/** Whether the listing shows a launch that the record does not know, so that another writer has moved on. */
function isAhead({ machines }: Listing, { epoch, number }: FleetRecord): boolean {
  return machines.some(({ labels }) => labels[Mark.epoch] === epoch && Number(labels[Mark.record]) > number)
}
