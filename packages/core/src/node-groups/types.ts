import type { Difference, SimilarityFix, SimilarityOptions, TemplateNode } from "@fleetkit/kernel"
import type { KeptNode } from "../api/types.ts"
import type { Labels } from "../model.ts"

/** Picks node groups. Give at least one part; a group must match every part given. */
export interface NodeGroupSelector {
  /** Whole names. */
  readonly names?: readonly string[] | undefined
  /** The start of the name. */
  readonly namePrefix?: string | undefined
  /** An Auto Scaling group's tags, or the labels that a managed instance group gives its VMs. */
  readonly tags?: Labels | undefined
}

/** Which groups to look at, and what counts as similar. */
export interface NodeGroupQuery extends NodeGroupSelector, Omit<SimilarityOptions, "provider"> {
  /** Nodes to compare in place of the templates built from the cloud, by group id. Use it to pass real nodes. */
  readonly templates?: Readonly<Record<string, TemplateNode>> | undefined
}

/** An Auto Scaling group or a zonal managed instance group. Read from `kubectl`, it is a single node. */
export interface NodeGroup {
  /** Unique in the region: the name on AWS, and `ZONE/NAME` on Google Cloud. */
  readonly id: string
  /** Its name. */
  readonly name: string
  /** The Kubernetes node pool or EKS node group that it belongs to. */
  readonly pool?: string
  /** Where it launches. */
  readonly zones: readonly string[]
  /** The size that it was asked to hold. */
  readonly size: number
  /** Its smallest size. */
  readonly minSize: number
  /** Its largest size. */
  readonly maxSize: number
  /** What its nodes look like. */
  readonly template: TemplateNode
  /** Why it cannot be resized now. It still counts toward its set's total. */
  readonly frozen?: string
  /** True where the template lacks the instance type's cpu and memory, so that only the type's name can be compared. */
  readonly unknownResources?: boolean
}

/** A selected group that takes no part: it cannot be a member of any set, or is not in the one being scaled. */
export interface LeftOutGroup {
  /** The group. */
  readonly id: string
  /** Why it is left out. */
  readonly reason: string
  /** How it differs from the set, where that is the reason. */
  readonly nearMiss?: NearMiss
}

/** Node groups, from a cloud or a file. */
export interface NodeGroupListing {
  /** The groups that can be compared. */
  readonly groups: readonly NodeGroup[]
  /** Those that cannot. */
  readonly leftOut: readonly LeftOutGroup[]
  /** What the caller should know. */
  readonly warnings: readonly string[]
}

/** Groups of which every pair is similar. */
export interface NodeGroupSet {
  /** Their ids, sorted. */
  readonly groups: readonly string[]
  /** The sum of their sizes. */
  readonly size: number
}

/** Two groups that are not similar, and why. */
export interface NearMiss {
  /** The group whose values are each difference's `a`. */
  readonly a: string
  /** The group whose values are each difference's `b`. */
  readonly b: string
  /** Every difference. */
  readonly differences: readonly Difference[]
  /** The smallest change of options that would make the two similar, if any would. */
  readonly fix?: SimilarityFix
}

/** Groups sorted into sets, with the reasons. */
export interface NodeGroupExplanation extends NodeGroupListing {
  /** Every group is in exactly one set. The set with most groups is first. Input order does not matter. */
  readonly sets: readonly NodeGroupSet[]
  /** For each set, what keeps it apart from a set that it nearly matches. */
  readonly nearMisses: readonly NearMiss[]
}

/** One group, and how each other compares with it. */
export interface SimilarNodeGroups {
  /** The group that was asked about. */
  readonly group: NodeGroup
  /** The others that are similar to it. They need not be similar to each other. */
  readonly similar: readonly NodeGroup[]
  /** The rest, each as `b`. */
  readonly different: readonly NearMiss[]
  /** The groups that could not be compared. */
  readonly leftOut: readonly LeftOutGroup[]
  /** What the caller should know. */
  readonly warnings: readonly string[]
}

/** A set of groups, and the size that it should have. */
export interface ScaleRequest extends NodeGroupQuery {
  /** The machines that the groups should hold between them: a total, not an increase. */
  readonly total: number
  /** Scales this group and those similar to it, by id or name. When absent, the set with most groups is scaled. */
  readonly like?: string | undefined
  /** No group shrinks below this, or below its own minimum. */
  readonly minSize?: number | undefined
  /** No group grows past this, or past its own maximum. */
  readonly maxSize?: number | undefined
}

/** One group in a plan. */
export interface PlannedSize {
  /** The group. */
  readonly id: string
  /** Its size when the plan was made. */
  readonly from: number
  /** Its size afterwards. */
  readonly to: number
  /** The least that it may be given. */
  readonly minSize: number
  /** The most that it may be given, should another group's launches fail. */
  readonly maxSize: number
}

/** What a scale would do. It is plain JSON, and its sizes are absolute, so applying it twice adds nothing. */
export interface ScalePlan {
  /** Tells a saved scale plan from a request, and from a fleet's plan. */
  readonly format: "fleetkit-scale-plan"
  /** The format's version. */
  readonly version: 1
  /** The cloud that it was made for. */
  readonly cloud: string
  /** The region that it was made for. */
  readonly region: string
  /** The account or project that it was made for. */
  readonly account: string
  /** How its groups are found. */
  readonly selector: NodeGroupSelector
  /** The total asked for. The groups' limits may keep the sum of `to` from reaching it. */
  readonly total: number
  /** Every group of the set, changed or not. */
  readonly groups: readonly PlannedSize[]
  /** The selected groups that stay as they are. */
  readonly leftOut: readonly LeftOutGroup[]
  /** What the caller should know. */
  readonly warnings: readonly string[]
}

/** A machine of a node group. */
export interface NodeGroupMember {
  /** An EC2 instance id, or a Compute Engine VM name. */
  readonly id: string
  /** Its group's id. */
  readonly group: string
  /** Its zone's name. */
  readonly zone: string
  /** Where it is in its life. */
  readonly state: "pending" | "running"
  /** True where its owner has protected it from scale-in. It is never removed. */
  readonly protected?: boolean
}

/** Why a group could not launch. */
export interface LaunchFailure {
  /** The group. */
  readonly group: string
  /** The cloud's own code. */
  readonly code: string
  /** The cloud's own words. */
  readonly message: string
}

/** Progress of a scale. Later releases may add kinds. */
export type ScaleEvent =
  | {
      /** A group has a new size. */ readonly kind: "resized"
      /** The group. */ readonly group: string
      /** Its size. */ readonly size: number
    }
  | { /** A group cannot launch. */ readonly kind: "failed"; /** Why. */ readonly failure: LaunchFailure }

/** Options for a scale. */
export interface ScaleOptions<Hook> {
  /** Asked about each machine just before it is removed. Only `true` lets it go. A scale-down is refused without it. */
  readonly drain?: Hook
  /** How long the drain hook may take for one machine; 60 when absent. */
  readonly drainTimeoutSeconds?: number
  /** How long to wait for the machines to run; 300 when absent. */
  readonly timeoutSeconds?: number
  /** Hears of progress. What it throws is ignored. */
  readonly onEvent?: (event: ScaleEvent) => void
}

/** What a scale did. A shortfall is a value here, not an error. */
export interface ScaleReport {
  /** The total asked for. */
  readonly total: number
  /** Every group of the set. */
  readonly groups: readonly {
    /** The group. */
    readonly id: string
    /** Its size before. */
    readonly from: number
    /** Its size now. */
    readonly size: number
    /** How many of its machines were running at the last look. */
    readonly running: number
  }[]
  /** How many machines of the total are not running. */
  readonly shortfall: number
  /** How far the sizes still exceed the total, because of minimums or kept machines. */
  readonly surplus: number
  /** The first launch failure of each group that had one. */
  readonly failures: readonly LaunchFailure[]
  /** The ids of the machines that were drained and removed. */
  readonly removed: readonly string[]
  /** The machines that were asked to go, and stay. */
  readonly kept: readonly KeptNode[]
  /** The selected groups that were not scaled. */
  readonly leftOut: readonly LeftOutGroup[]
  /** What the caller should know. */
  readonly warnings: readonly string[]
}
