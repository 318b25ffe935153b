import type { Driver } from "../driver/driver.ts"
import type { Journal } from "../journal/journal.ts"
import type { Labels, Market, Node, Refusal } from "../model.ts"
import type { Plan, PlanStep } from "../plan/types.ts"
import type { Clock } from "../runtime/clock.ts"
import type { RetryOptions } from "../runtime/retry.ts"
import type { Telemetry } from "../runtime/telemetry.ts"
import type { PlacementSettings } from "../spec/types.ts"

/** How to make a client. */
export interface FleetkitOptions {
  /** The cloud and region. There is no default. */
  readonly driver: Driver
  /** Whose fleets these are, so that two teams' fleets of one name never meet. The same form as a fleet's name. */
  readonly owner: string
  /** Covers the minutes in which the cloud's listings lag. In memory when absent, which a restart loses. */
  readonly journal?: Journal
  /** How requests are sent again. */
  readonly retry?: RetryOptions
  /** Sends spans and metrics to OpenTelemetry. */
  readonly telemetry?: Telemetry
  /** For tests: the source of time. */
  readonly clock?: Clock
  /** For tests: seeds tokens and jitter. Two clients with one seed make the same tokens, so never set it in production. */
  readonly seed?: number
}

/** A pool that refused lately, and is avoided while others will do. */
export interface Cooldown extends Refusal {
  /** When it is forgotten, in milliseconds since 1970. */
  readonly until: number
}

/** Options for planning. */
export interface PlanOptions {
  /** Allows a change that must replace running machines. New ones come first. A saved plan carries its own setting. */
  readonly allowReplace?: boolean
  /** A past report's `cooldowns`. A client remembers its own; pass these to carry them to another process. */
  readonly cooldowns?: readonly Cooldown[]
}

/** Options for any call that changes a fleet. */
export interface RunOptions<Hook> {
  /** Hears of progress. What it throws is ignored. */
  readonly onEvent?: (event: FleetEvent) => void
  /** Asked about each machine just before it is removed. Only `true` lets it go: busy, thrown or timed out means keep. */
  readonly drain?: Hook
  /** How long the drain hook may take for one machine; 60 when absent. */
  readonly drainTimeoutSeconds?: number
  /** How long to keep waiting and trying; 300 when absent. A request in flight is never cut short by it. */
  readonly timeoutSeconds?: number
}

/** Progress. Later releases may add kinds. */
export type FleetEvent =
  | {
      /** The first plan of a run, before any change. */ readonly kind: "planned"
      /** The plan. */ readonly plan: Plan
    }
  | { /** A step is about to be sent. */ readonly kind: "step"; /** The step. */ readonly step: PlanStep }
  | { /** Machines were launched. */ readonly kind: "launched"; /** Their ids. */ readonly ids: readonly string[] }
  | { /** Machines were removed. */ readonly kind: "removed"; /** Their ids. */ readonly ids: readonly string[] }
  | { /** The cloud said no. */ readonly kind: "refused"; /** Its answer. */ readonly refusal: Refusal }
  | { /** The run is waiting. */ readonly kind: "waiting"; /** For what. */ readonly reason: string }

/** One request for capacity, and its answer. */
export interface Attempt {
  /** The request in words. */
  readonly summary: string
  /** The market asked. */
  readonly market: Market
  /** The units asked for. */
  readonly requested: number
  /** The units obtained. */
  readonly obtained: number
  /** What the cloud refused. */
  readonly refusals: readonly Refusal[]
}

/** A machine that should have gone, and stays. */
export interface KeptNode {
  /** Its id. */
  readonly id: string
  /** The drain hook's answer, or the cloud's termination protection. */
  readonly reason: "busy" | "drain-failed" | "drain-timed-out" | "protected"
}

/** What a run did. A shortfall is a value here, not an error. */
export interface Report {
  /** The fleet's name. */
  readonly name: string
  /** The whole live fleet. From `acquire`, only the machines of that key. */
  readonly nodes: readonly Node[]
  /** The units that are missing. */
  readonly shortfall: number
  /** The part of `shortfall` that a managed group is still starting, because time ran out before it was done. */
  readonly pending: number
  /** The ids of the plain machines that this run launched, and of the group members that it saw arrive. */
  readonly launched: readonly string[]
  /** The ids of the machines that this run removed. */
  readonly removed: readonly string[]
  /** The machines that were asked to go, and stay. */
  readonly kept: readonly KeptNode[]
  /** How many more machines would have gone, had those in `kept` not stayed. */
  readonly blocked: number
  /** The changes that this run made. Empty when the fleet was settled. */
  readonly steps: readonly PlanStep[]
  /** Each request for capacity, in order. */
  readonly attempts: readonly Attempt[]
  /** Every refusal, with the cloud's own code. */
  readonly refusals: readonly Refusal[]
  /** The pools that are cooling down. */
  readonly cooldowns: readonly Cooldown[]
  /** False if the journal had no record of this fleet, so that a run of the last few minutes may have gone unseen. */
  readonly hadJournalRecord: boolean
  /** What the caller should know. */
  readonly warnings: readonly string[]
}

/** What became of the machines given to `release`. */
export interface ReleaseReport extends Report {
  /** A result for each id, in order. `not-owned` covers ids that this fleet has never had, or no longer lists. */
  readonly results: readonly {
    /** The id. */
    readonly id: string
    /** What became of it. */
    readonly outcome: "terminated" | "already-gone" | "not-owned" | "kept"
  }[]
}

/** A fleet as the cloud has it. */
export interface FleetStatus {
  /** The fleet's name. */
  readonly name: string
  /** Its live machines, stopped and acquired ones included. */
  readonly nodes: readonly Node[]
  /** The units that are running or starting, by the market billed. */
  readonly capacity: Readonly<Record<Market, number>>
  /** Everything else that it owns, and that `destroy` would remove. */
  readonly resources: readonly {
    /** What it is. */
    readonly resource: "group" | "template" | "placement-group"
    /** Its id or name. */
    readonly id: string
  }[]
  /** Why its managed groups are short. */
  readonly refusals: readonly Refusal[]
  /** The steps that an interrupted run left open. */
  readonly openSteps: readonly PlanStep[]
}

/** A placement group that several fleets can share. */
export interface PlacementGroupSpec extends PlacementSettings {
  /** Its name in the cloud: the same form as a fleet's name. */
  readonly name: string
  /** What a fleet's `placement.match` can find it by. */
  readonly labels?: Labels
}
