import { type ChangeOptions, createFleetkit, type DrainHook, type Fleetkit, FleetkitError } from "@fleetkit/core"
import { type Journal, memoryJournal, type Report } from "@fleetkit/core"
import { createSimulator, memoryDriver, type Simulator, type VirtualClock, virtualClock } from "@fleetkit/testing"
import { Mortal } from "../support/mortal.ts"
import { newCheckers } from "./checkers/index.ts"
import { mortalDriver, watchedJournal } from "./client.ts"
import { Dice } from "./dice.ts"
import { Ledger, type Request, type Run, Violation } from "./ledger.ts"
import { REGIONS, type SmallRegion } from "./region.ts"
import { NAME, OWNER } from "./specs.ts"
import { newAccount } from "./weather.ts"

// A stalled request lands before its caller's own 30 s deadline, as the journal assumes.
const LONGEST_STALL_MS = 25_000
// Waiting out a dead run's steps, a new template and new members, one after another, can pass the default timeout.
const HEALED_TIMEOUT_SECONDS = 900
const LONGEST_RUN_MS = 3_600_000

export interface RunSettings {
  /** How many points next to a write the process passes before it is killed. Between two reads nothing can go wrong. */
  readonly lifespan?: number
  readonly expect?: Run["expect"]
}

/** One history's cloud, journal and clock, on which each run is a fresh process. */
export class Stage {
  readonly dice: Dice
  readonly region: SmallRegion
  readonly clock: VirtualClock = virtualClock()
  readonly simulator: Simulator
  /** What happened, in words. */
  readonly trace: string[] = []
  /** The branches that this history reached. */
  readonly reached: Set<string> = new Set()
  journal: Journal = memoryJournal()
  /** The share of calls that are held up on their way. */
  stallRate = 0
  /** The longest that any other call takes. */
  latencyMs = 0
  /**
   * Set once a step that the cloud refused to one writer was granted to another, which then died. The first has closed
   * the step, so the journal knows nothing of what it did, and no promise covers what follows.
   */
  isBeyondLimits = false
  ledger!: Ledger
  readonly #refusedTokens = new Set<unknown>()
  readonly #overruling = new Set<Run>()
  readonly #seed: number
  readonly #sloppy: boolean
  readonly #verbose: boolean
  readonly #start = this.clock.now()
  readonly #stalls = new Set<Promise<void>>()
  #processes = 0

  constructor(seed: number, verbose: boolean) {
    this.#seed = seed
    this.#verbose = verbose
    this.dice = new Dice(seed, "history")
    this.region = this.dice.pick(REGIONS)
    this.#sloppy = this.dice.chance(0.3)
    const scenario = newAccount(this.dice, this.region)
    this.simulator = createSimulator({ seed, clock: this.clock, catalogs: [this.region.catalog], scenario })
    this.note(`${this.region.style} cloud`, { ...scenario, machines: undefined, sloppy: this.#sloppy })
    const stalls = new Dice(seed, "stalls")
    this.simulator.onCall({
      before: () => {
        const longestMs = stalls.chance(this.stallRate) ? LONGEST_STALL_MS : this.latencyMs
        return longestMs > 0 ? this.#stall(stalls.below(longestMs)) : undefined
      },
      after: ({ action, outcome, fault, write, params }) => {
        if (fault) this.reached.add(`fault: ${fault}`)
        if (fault === "error") this.#refusedTokens.add(params["token"])
        else if (write && outcome === "ok" && this.#refusedTokens.has(params["token"]))
          for (const run of this.ledger.running) if (run.raced) this.#overruling.add(run)
        if (verbose && write) this.note(`    ${action} ${fault ?? outcome}`, params)
      },
    })
  }

  /** Starts the checkers. Whatever exists by now is someone else's. */
  open(): void {
    this.ledger = new Ledger(this.simulator, this.clock, this.region, newCheckers())
  }

  note(what: string, detail?: unknown): void {
    const seconds = ((this.clock.now() - this.#start) / 1000).toFixed(1).padStart(7)
    this.trace.push(`${seconds} ${what}${detail === undefined ? "" : ` ${JSON.stringify(detail)}`}`)
  }

  /** A client in a process of its own. */
  client(owner: string = OWNER, life: Mortal = new Mortal(() => false), journal: Journal = this.journal): Fleetkit {
    const driver = mortalDriver(memoryDriver(this.simulator, { style: this.region.style }), life, this.#sloppy)
    const seed = this.#seed * 1000 + ++this.#processes
    return createFleetkit({ driver, owner, seed, journal: life.journal(journal), clock: life.clock(this.clock) })
  }

  /** Makes one call of Fleetkit in a fresh process, and has the checkers judge it. */
  async run(request: Request, { lifespan = Infinity, expect }: RunSettings = {}): Promise<Run> {
    this.note(
      request.kind,
      "plan" in request ? { saved: request.plan?.removes, spec: request.spec } : { ...request, kind: undefined },
    )
    const run = this.ledger.begin(request, expect)
    let points = 0
    const life = new Mortal((point) => !/\.(list|find|members)$/.test(point) && ++points > lifespan)
    const journal = watchedJournal(this.journal, (won, text) => {
      run.journalWrites++
      if (!won) this.reached.add("a journal write lost a race")
      if (this.#verbose) this.note(`    journal.put ${won ? text : "lost"}`)
    })
    const options = { drain: this.#drain, ...(expect && { timeoutSeconds: HEALED_TIMEOUT_SECONDS }) }
    const watchdog = new AbortController()
    const outcome = await Promise.race([
      send(this.client(OWNER, life, journal), request, options).catch((error: Error) => error),
      life.died,
      this.clock.sleep(LONGEST_RUN_MS, watchdog.signal).then(() => new Error("The run did not end within an hour.")),
    ])
    watchdog.abort()
    this.isBeyondLimits ||= outcome === "killed" && this.#overruling.has(run)
    this.ledger.finish(run, outcome)
    this.#record(run, outcome, life)
    return run
  }

  /** Waits for requests that are still on their way, then throws the first violation so far. */
  async settle(): Promise<void> {
    await Promise.all(this.#stalls)
    await this.clock.sleep(0)
    this.ledger.observe()
    if (this.ledger.violation) throw new Violation(this.ledger.violation.message)
  }

  readonly #drain: DrainHook = ({ id }) => {
    if (!this.ledger.busy.has(id)) return true
    const answer = this.dice.pick(["busy", "busy", "throw", "hang"])
    if (answer === "throw") throw new Error("The scheduler is down.")
    return answer === "hang" ? new Promise(() => {}) : false
  }

  async #stall(ms: number): Promise<void> {
    const stall = this.clock.sleep(ms)
    this.#stalls.add(stall)
    await stall
    this.#stalls.delete(stall)
  }

  #record({ request, started, removed }: Run, outcome: Report | Error | "killed", life: Mortal): void {
    const branches = outcome === "killed" ? [`killed ${life.diedAt}`] : branchesOf(request, outcome)
    for (const branch of branches) this.reached.add(branch)
    const result = outcome instanceof Error ? outcome.message : branches.join("; ")
    this.note(`  ${request.kind} ended, +${started.length} -${removed.length} = ${this.ledger.fleet.length}: ${result}`)
  }
}

function send(kit: Fleetkit, request: Request, options: ChangeOptions): Promise<Report> {
  switch (request.kind) {
    case "apply":
      return kit.apply(request.plan ?? request.spec, options)
    case "acquire":
      return kit.acquire(request.spec, request.key, options)
    case "release":
      return kit.release(NAME, request.ids, options)
    case "destroy":
      return kit.destroy(NAME, options)
  }
}

function branchesOf(request: Request, outcome: Report | Error): string[] {
  if (outcome instanceof Error) return [`error: ${outcome instanceof FleetkitError ? outcome.tag : "crash"}`]
  const { steps, nodes, kept, refusals, shortfall, launched, removed } = outcome
  const facts = {
    [`${request.kind} returned`]: true,
    "a shortfall": shortfall > 0,
    "an inherited step was finished": steps.some(({ inherited }) => inherited),
    "a fallback machine": nodes.some(({ fallback }) => fallback),
    "a reserved machine": nodes.some(({ reservation }) => reservation),
    "a machine in a placement group": nodes.some(({ placement }) => placement),
    "a member of a managed group": nodes.some(({ group }) => group),
    "an atomic rollback": "spec" in request && request.spec.atomic === true && shortfall > 0 && removed.length > 0,
    "a saved plan was applied": "plan" in request && steps.length > 0,
    "a repeated key returned its survivors": request.kind === "acquire" && launched.length === 0 && nodes.length > 0,
    "a shrink": request.kind === "apply" && removed.length > 0,
  }
  const reached = Object.keys(facts).filter((name) => facts[name])
  return [
    ...new Set([
      ...reached,
      ...refusals.map(({ kind }) => `refusal: ${kind}`),
      ...kept.map(({ reason }) => `kept: ${reason}`),
    ]),
  ]
}
