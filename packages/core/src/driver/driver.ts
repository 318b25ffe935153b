import type * as Effect from "effect/Effect"
import type { Catalog, MachineType } from "../catalog/types.ts"
import type { FleetkitError } from "../errors.ts"
import type { Json, Labels } from "../model.ts"
import type { NodeGroupPort } from "../node-groups/port.ts"
import type { FleetSpec, PlacementQuery } from "../spec/types.ts"
import type { GroupPort } from "./groups.ts"
import type { NodePort } from "./nodes.ts"
import type { PlacementPort } from "./placement.ts"
import type { TemplatePort } from "./templates.ts"

/** Work that talks to a cloud. */
export type CloudEffect<A> = Effect.Effect<A, FleetkitError>

/**
 * One region of one cloud. A driver translates requests, parses replies and classifies errors; weights, shapes,
 * fallback, keys and limits are core's.
 *
 * Every listing returns all pages or fails. It may lag writes by `readLagSeconds`, so absence is not death.
 * Every write may be sent again, by another process, with the same token and arguments, and must then do nothing new.
 */
export interface Driver {
  /** A short, stable name for the cloud. */
  readonly cloud: string
  /** The region. */
  readonly region: string
  /** The longest that a listing can lag a write. */
  readonly readLagSeconds: number
  /** Names the account or project, and the endpoint, so that a journal's steps never replay elsewhere. Core caches it. */
  readonly account: CloudEffect<string>
  /** What the region sells, under this account's zone names. Core caches it. */
  readonly catalog: CloudEffect<Catalog>
  /** What the catalog does not say about a type. Pure. */
  traits(type: MachineType): TypeTraits
  /** Reads what a spec borrows, and refuses what this cloud cannot honour, naming the field. It writes nothing. */
  resolve(spec: FleetSpec, catalog: Catalog): CloudEffect<Resolution>
  /** Plain machines. */
  readonly nodes: NodePort
  /** Templates derived from the user's, for clouds that need them. */
  readonly templates?: TemplatePort
  /** Managed groups, for `maintain` mode. */
  readonly groups?: GroupPort
  /** Placement groups. */
  readonly placement?: PlacementPort
  /** The user's own node groups. */
  readonly nodeGroups?: NodeGroupPort
}

/** Facts about a machine type that follow from its name. */
export interface TypeTraits {
  /** Requirements leave out `accelerator` (other than GPUs), `hpc` and `bare-metal`, and rank `general` first. */
  readonly category: "general" | "specialised" | "accelerator" | "hpc" | "bare-metal"
  /** The quota families that it draws on, as refusals name them in `scope.family`. */
  readonly families: readonly string[]
}

/** What a spec's borrowed resources turned out to be. */
export interface Resolution {
  /**
   * Names the user's template, pinned to one immutable version. It comes back in every recipe, and is stored in
   * journals: keep it small, stable between runs, and free of user data. When it changes, machines have drifted.
   */
  readonly source: Json
  /** The zones that machines can start in, each with its subnets, best first. Absent means every zone. */
  readonly zones?: readonly { readonly name: string; readonly subnets?: readonly string[] }[]
  /** What a managed group must keep once made, such as its network. When it changes, groups must be replaced. */
  readonly network?: string
  /** Why the user's template cannot run a type, or undefined if it can. */
  readonly unsuitable?: (type: MachineType) => string | undefined
  /** The placement group that the user's template names. */
  readonly placement?: PlacementQuery
  /** The active reservations that the spec's `reservations` asks for, full ones included. */
  readonly reservations?: readonly Reservation[]
  /** Shown with the plan. */
  readonly warnings?: readonly string[]
}

/** Capacity that is paid for, used or not. */
export interface Reservation {
  /** The same id that machines report. */
  readonly id: string
  /** The machine type. */
  readonly type: string
  /** The zone's name. */
  readonly zone: string
  /** How many more machines it can take. */
  readonly free: number
  /** The name of the placement group that it lies in. */
  readonly placement?: string
}

/** Asks for the resources that carry all of these labels. A driver may return more: core checks every result. */
export type Selector = Labels
