/** How a machine is billed. */
export type Market = "on-demand" | "spot"

/** Any value that survives `JSON.stringify`. */
export type Json = null | boolean | number | string | readonly Json[] | { readonly [key: string]: Json }

/** AWS tags or Google Cloud labels. */
export type Labels = Readonly<Record<string, string>>

/** Where a machine is in its life. */
export type NodeState = "pending" | "running" | "stopped" | "terminating" | "terminated"

/** A machine's place in a placement group. A cloud may report only the id, or only the name. */
export interface NodePlacement {
  /** The group's id. */
  readonly id?: string
  /** The group's name. */
  readonly name?: string
  /** The partition (AWS) or availability domain (Google Cloud), counted from 1. */
  readonly partition?: number
}

/** A machine of a fleet. */
export interface Node {
  /** An EC2 instance id, or a Compute Engine VM name. */
  readonly id: string
  /** The machine type. */
  readonly type: string
  /** The zone's name. */
  readonly zone: string
  /** The market that it is billed in. */
  readonly market: Market
  /** The capacity units that it counts for. */
  readonly weight: number
  /** Where it is in its life. */
  readonly state: NodeState
  /** Present on an on-demand machine that stands in for a spot one. */
  readonly fallback?: true
  /** Present on a machine that came from `acquire`. */
  readonly acquired?: true
  /** The id of the managed group that holds it, in `maintain` mode. */
  readonly group?: string
  /** Its placement group. */
  readonly placement?: NodePlacement
  /** The id of the capacity reservation that it uses. */
  readonly reservation?: string
  /** Absent until the cloud lists the machine with it. */
  readonly privateAddress?: string
  /** Absent until the cloud lists the machine with it, and on private networks. */
  readonly publicAddress?: string
}

/** A set of pools: those that match every field given. An empty scope is the whole region. */
export interface Scope {
  /** A machine type. */
  readonly type?: string
  /** The types that share a quota, under the driver's name for them. */
  readonly family?: string
  /** A zone's name. */
  readonly zone?: string
  /** A subnet's id. */
  readonly subnet?: string
  /** A market. */
  readonly market?: Market
  /** A capacity reservation's id. Ordinary pools never match a scope that has one. */
  readonly reservation?: string
}

/** A "no" that did not stop the run. */
export interface Refusal {
  /**
   * - `capacity`: the pools are out of stock, or the subnet is out of addresses.
   * - `quota`: the account may not have more.
   * - `limit`: a placement group is full, or one of the spec's `limits` was reached.
   * - `throttled`: asked too fast. The same pools are asked again.
   * - `rejected`: these pools cannot run this request, such as an image of another architecture.
   */
  readonly kind: "capacity" | "quota" | "limit" | "throttled" | "rejected"
  /** The pools that it rules out. */
  readonly scope: Scope
  /** The cloud's own code. */
  readonly code: string
  /** The cloud's own words. For a quota, they include the metric and limit where the cloud gives them. */
  readonly message: string
}

/** A placement group as the cloud has it. */
export interface PlacementGroup {
  /** The cloud's id, which differs between regions. */
  readonly id: string
  /** Its name. */
  readonly name: string
  /** `cluster`, `spread`, `partition`, or a word that the cloud added since. */
  readonly strategy: string
  /** How many partitions (AWS) or availability domains (Google Cloud) it has. */
  readonly partitions?: number
  /** Its tags, or the labels in its description. */
  readonly labels: Labels
}

export const MARKETS: readonly Market[] = ["on-demand", "spot"]

/** The last refusal of each code and scope. */
export function distinctRefusals(refusals: readonly Refusal[]): Refusal[] {
  return [...new Map(refusals.map((each) => [JSON.stringify([each.kind, each.code, each.scope]), each])).values()]
}
