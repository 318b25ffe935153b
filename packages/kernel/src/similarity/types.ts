/** What a group's nodes look like. Quantities are strings such as `16Gi`, and an absent map is empty. */
export interface TemplateNode {
  /** Names the node in errors. It is never compared. */
  readonly name?: string | undefined
  /** Kubernetes labels. */
  readonly labels?: Readonly<Record<string, string>> | undefined
  /** Everything the node has. */
  readonly capacity?: Readonly<Record<string, string>> | undefined
  /** What pods may use. */
  readonly allocatable?: Readonly<Record<string, string>> | undefined
  /** The sum of its pods' requests. */
  readonly requested?: Readonly<Record<string, string>> | undefined
}

/** A cloud's additions to the generic comparator. */
export interface ProviderRules {
  /** Label keys that may differ, on top of the generic ones. */
  readonly ignoredLabels: readonly string[]
  /** Two nodes with the same non-empty value for one of these keys are similar, whatever else differs. */
  readonly poolLabels?: readonly string[] | undefined
}

/** The comparators that Cluster Autoscaler ships. */
export type ProviderName = "generic" | "aws" | "gce" | "azure"

/** How far two values may differ, as a share of the greater. Zero demands equality. */
export interface Ratios {
  /** Memory capacity. The default is 0.015. */
  readonly memory?: number | undefined
  /** Each allocatable resource. The default is 0.05. */
  readonly allocatable?: number | undefined
  /** Each free resource: allocatable less requested. The default is 0.05. */
  readonly free?: number | undefined
}

/** What counts as similar. */
export interface SimilarityOptions {
  /** A built-in comparator, or your own rules. The default is `generic`. */
  readonly provider?: ProviderName | ProviderRules | undefined
  /** More label keys that may differ. Keys match whole: there are no wildcards. */
  readonly extraIgnoredLabels?: readonly string[] | undefined
  /** Tolerances for resources. */
  readonly ratios?: Ratios | undefined
  /** When not empty, nodes are similar exactly when both have these labels with equal values. */
  readonly balancingLabels?: readonly string[] | undefined
}

/** A change of options. Add `extraIgnoredLabels` to yours; a ratio or `balancingLabels` replaces yours. */
export type SimilarityFix = Omit<SimilarityOptions, "provider">

/** One reason that two nodes are not similar. */
export interface Difference {
  /** The check that failed. */
  readonly check: "capacity" | "allocatable" | "free" | "labels"
  /** The resource name or label key. */
  readonly key: string
  /** Both together, as in `capacity.memory`. */
  readonly field: string
  /** The first node's value, or null where it has none. */
  readonly a: string | null
  /** The second node's value, or null where it has none. */
  readonly b: string | null
  /** The ratio allowed, or null where the values must be equal. */
  readonly tolerance: number | null
  /** The smallest change of options that removes this difference, or null where no tolerance or ignored key does. */
  readonly fix: SimilarityFix | null
  /** The difference in words. */
  readonly message: string
}

/** A verdict and its reasons. */
export interface Comparison {
  /** Cluster Autoscaler's verdict. */
  readonly similar: boolean
  /** Every difference. Empty exactly when the nodes are similar. */
  readonly differences: Difference[]
  /**
   * The smallest change of options that makes the nodes similar, with ratios rounded up to four digits. Where no
   * tolerance would, it balances by instance type if they share one. Absent when they are similar, or nothing helps.
   */
  readonly fix?: SimilarityFix
}

/** Answers "which nodes are like this one?" for a fixed list of nodes. */
export interface SimilarityIndex {
  /** The positions of the nodes similar to the one at `index`, ascending, without that node itself. */
  similarTo(index: number): number[]
}
