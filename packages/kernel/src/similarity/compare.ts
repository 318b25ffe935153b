import { findDifferences, shareLabel } from "./differences.ts"
import { type AmountReader, amountReader } from "./node.ts"
import { resolveRules, type Rules } from "./rules.ts"
import type { Comparison, Difference, Ratios, SimilarityFix, SimilarityOptions, TemplateNode } from "./types.ts"

const INSTANCE_TYPE_LABELS = ["node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"]

/**
 * Gives Cluster Autoscaler's verdict on two nodes, with every difference and the options that would remove them.
 * The verdict is symmetric but not transitive.
 *
 * @throws RangeError for a bad option, or a bad quantity, which it names with its node and field.
 *
 * @example
 * ```ts
 * import { compareNodes } from "fleetkit/kernel"
 *
 * const small = { capacity: { cpu: "4", memory: "16Gi" } }
 * const large = { capacity: { cpu: "8", memory: "16Gi" } }
 * compareNodes(small, large, { provider: "aws" }).similar // false
 * ```
 */
export function compareNodes(a: TemplateNode, b: TemplateNode, options: SimilarityOptions = {}): Comparison {
  const rules = resolveRules(options)
  const read = amountReader()
  const differences = findDifferences(a, b, rules, read)
  if (differences.length === 0) return { similar: true, differences }
  const fix = combinedFix(a, b, differences, rules, read) ?? byInstanceType(a, b)
  return { similar: false, differences, ...(fix && { fix }) }
}

function combinedFix(
  a: TemplateNode,
  b: TemplateNode,
  differences: readonly Difference[],
  rules: Rules,
  read: AmountReader,
): SimilarityFix | undefined {
  const ratios: { [Name in keyof Ratios]: number } & Record<string, number> = {}
  const keys: string[] = []
  for (const { fix } of differences) {
    if (!fix || fix.balancingLabels) return fix ?? undefined
    keys.push(...(fix.extraIgnoredLabels ?? []))
    for (const [name, ratio = 0] of Object.entries(fix.ratios ?? {})) ratios[name] = Math.max(ratios[name] ?? 0, ratio)
  }
  const raised = Object.keys(ratios).length > 0
  // Equal negative amounts pass only at a ratio of zero, so raising one can add a difference.
  if (raised && Object.values(rules.ratios).includes(0)) {
    const after = findDifferences(a, b, { ...rules, ratios: { ...rules.ratios, ...ratios } }, read)
    if (after.some(({ check }) => check !== "labels")) return undefined
  }
  return { ...(raised && { ratios }), ...(keys.length > 0 && { extraIgnoredLabels: keys }) }
}

function byInstanceType(a: TemplateNode, b: TemplateNode): SimilarityFix | undefined {
  const key = INSTANCE_TYPE_LABELS.find((label) => shareLabel(a, b, label))
  return key === undefined ? undefined : { balancingLabels: [key] }
}
