import type { FleetSpec, Market, Plan, Report } from "@fleetkit/core"
import type { SimulatedMachine, Simulator, VirtualClock } from "@fleetkit/testing"
import { HEAVIEST, type SmallRegion } from "./region.ts"
import { NAME, OWNER } from "./specs.ts"

export const LONGEST_LAG_MS = 90_000

/** What a caller asked for. */
export type Request =
  | { readonly kind: "apply"; readonly spec: FleetSpec; readonly plan?: Plan }
  | { readonly kind: "acquire"; readonly spec: FleetSpec; readonly key: string }
  | { readonly kind: "release"; readonly ids: readonly string[] }
  | { readonly kind: "destroy" }

/** One call of Fleetkit, and what really happened while it ran. */
export interface Run {
  readonly request: Request
  readonly startedAt: number
  /** Whether nothing else could act for it: no other writer, and no unfinished run before it. */
  alone: boolean
  /** Whether another writer ran at the same time. */
  raced: boolean
  /** Set where the cloud has healed, so that the run has no excuse. */
  readonly expect: "success" | "no writes" | undefined
  outcome?: Report | Error | "killed"
  readonly started: SimulatedMachine[]
  readonly removed: SimulatedMachine[]
  cloudWrites: number
  journalWrites: number
}

/** A rule that must hold. It throws if it does not. It sees the model's truth and the callers' requests, nothing else. */
export interface Checker {
  readonly name: string
  /** The history is about to begin. */
  opened?(ledger: Ledger): void
  /** A machine of the fleet has started. */
  started?(machine: SimulatedMachine, ledger: Ledger): void
  /** A client ended a machine, anyone's. */
  removed?(machine: SimulatedMachine, ledger: Ledger): void
  /** A run has returned, failed or been killed. */
  finished?(run: Run, ledger: Ledger): void
}

export class Violation extends Error {}

export function must(condition: boolean, message: () => string): asserts condition {
  if (!condition) throw new Violation(message())
}

export const isOurs = ({ tags }: Pick<SimulatedMachine, "tags">): boolean =>
  tags["fleetkit-owner"] === OWNER && tags["fleetkit-fleet"] === NAME
export const isLive = ({ state }: SimulatedMachine): boolean => state !== "terminating" && state !== "terminated"
export const jobOf = ({ tags }: SimulatedMachine): string | undefined => tags["job"]
/** The target that a machine counts toward. A fallback machine is billed on-demand and counts as spot. */
export const roleOf = ({ market, tags }: SimulatedMachine): Market => (tags["fleetkit-fallback"] ? "spot" : market)
export const reportOf = ({ outcome }: Run): Report | undefined =>
  typeof outcome === "object" && "nodes" in outcome && !(outcome instanceof Error) ? outcome : undefined

export const unitsOf = (machines: readonly SimulatedMachine[], { capacity }: FleetSpec): number =>
  machines.reduce((sum, { vcpu }) => sum + (capacity.unit === "vcpu" ? vcpu : 1), 0)

/** Counted in machines there is no rounding. Counted in vCPUs, each zone's share may round up to a whole machine. */
export const roundingOf = ({ capacity }: FleetSpec, { zones }: SmallRegion): number =>
  capacity.unit === "vcpu" ? (HEAVIEST - 1) * zones.length : 0

/** Follows the model's truth through a history, and tells the checkers of every change. */
export class Ledger {
  readonly simulator: Simulator
  readonly clock: VirtualClock
  readonly region: SmallRegion
  /** The runs under way. */
  readonly running: Set<Run> = new Set()
  /** The requests that may still act: those under way, and those whose work no later run has surely superseded. */
  standing: Request[] = []
  /** The machines that the drain hook will not let go. */
  readonly busy: Set<string> = new Set()
  /** The machines that a report has named, so that a caller may be using them. */
  readonly handedOver: Set<string> = new Set()
  /** The machines that an acquire has returned. An apply's report also lists those of a key that is unfinished. */
  readonly acquired: Set<string> = new Set()
  /** The machines that the cloud took back, with the time. */
  readonly lost: { readonly machine: SimulatedMachine; readonly at: number }[] = []
  /** The fleet's live machines. */
  fleet: SimulatedMachine[] = []
  /** Whether pools have been capped or down at any time so far. */
  scarce = false
  /** Whether a run that died or raced has ended a group's member so young that listings may not have shown it. */
  endedUnlisted = false
  violation: Error | undefined
  readonly #checkers: readonly Checker[]
  #unfinished = false
  // By address, because a counted group gives a replacement its forerunner's id.
  #live = new Map<string, SimulatedMachine>()

  constructor(simulator: Simulator, clock: VirtualClock, region: SmallRegion, checkers: readonly Checker[]) {
    this.simulator = simulator
    this.clock = clock
    this.region = region
    this.#checkers = checkers
    this.observe()
    this.#check((checker) => checker.opened?.(this))
    simulator.onCall({
      after: ({ write }) => {
        if (!write) return
        for (const run of this.running) run.cloudWrites++
        this.observe()
      },
    })
  }

  /** The specs of the standing requests of a kind. */
  specs(kind: "apply" | "acquire"): FleetSpec[] {
    return this.standing.flatMap((request) => (request.kind === kind ? [request.spec] : []))
  }

  /** Looks at the truth. `taken` are the machines that the cloud itself has just ended. */
  observe(taken: readonly SimulatedMachine[] = []): void {
    for (const machine of taken) {
      this.#live.delete(machine.address)
      this.busy.delete(machine.id)
      this.lost.push({ machine, at: this.clock.now() })
    }
    const before = this.#live
    const live = this.simulator.truth.machines().filter(isLive)
    this.#live = new Map(live.map((machine) => [machine.address, machine]))
    this.fleet = live.filter(isOurs)
    for (const machine of before.values()) if (!this.#live.has(machine.address)) this.#tell("removed", machine)
    for (const machine of this.fleet) if (!before.has(machine.address)) this.#tell("started", machine)
  }

  begin(request: Request, expect: Run["expect"]): Run {
    this.observe()
    const raced = this.running.size > 0
    for (const other of this.running) Object.assign(other, { raced, alone: false })
    const counts = { started: [], removed: [], cloudWrites: 0, journalWrites: 0 }
    const run: Run = {
      request,
      expect,
      raced,
      alone: !raced && !this.#unfinished,
      startedAt: this.clock.now(),
      ...counts,
    }
    this.running.add(run)
    this.standing.push(request)
    return run
  }

  finish(run: Run, outcome: Report | Error | "killed"): void {
    this.observe()
    run.outcome = outcome
    this.running.delete(run)
    this.#check((checker) => checker.finished?.(run, this))

    const report = reportOf(run)
    const isYoungMember = ({ group, createdAt }: Machine): boolean =>
      group !== undefined && run.startedAt - createdAt <= LONGEST_LAG_MS
    this.endedUnlisted ||= (!report || run.raced) && run.removed.some(isYoungMember)
    this.#unfinished = !report || run.raced
    for (const { id } of run.request.kind === "apply" || run.request.kind === "acquire" ? (report?.nodes ?? []) : [])
      if (!run.raced) this.handedOver.add(id)
    if (!report || run.raced) return
    if (run.request.kind === "acquire") for (const { id } of report.nodes) this.acquired.add(id)
    // Any run finishes the open steps of those before it. Only a whole apply or destroy overrides a group's targets.
    const isWhole = report.kept.length === 0 && !report.warnings.some((warning) => warning.includes("will stay"))
    const overrides = isWhole && (run.request.kind === "apply" || run.request.kind === "destroy")
    const applies = overrides ? [run.request] : this.standing
    this.standing = applies.filter(({ kind }) => kind === "apply")
  }

  #tell(change: "started" | "removed", machine: SimulatedMachine): void {
    for (const run of this.running) run[change].push(machine)
    this.#check((checker) => checker[change]?.(machine, this))
  }

  // Kept rather than thrown: this runs inside the cloud's calls, where an exception would reach the client.
  #check(ask: (checker: Checker) => void): void {
    for (const checker of this.#checkers) {
      try {
        ask(checker)
      } catch (error) {
        if (!(error instanceof Violation)) throw error
        this.violation ??= new Violation(`${checker.name}: ${error.message}`)
      }
    }
  }
}
