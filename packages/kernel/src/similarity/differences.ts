import { formatMilli } from "../quantity.ts"
import {
  type Amount,
  type AmountReader,
  freeMilli,
  freeNames,
  has,
  keysOf,
  labelOrNull,
  type ResourceMap,
} from "./node.ts"
import { type Rules, within } from "./rules.ts"
import type { Difference, Ratios, SimilarityFix, TemplateNode } from "./types.ts"

/** A resource as it is shown, and as it is compared. */
interface Value {
  readonly text: string
  readonly exact: bigint
  readonly double: number
}

type ResourceCheck = Exclude<Difference["check"], "labels">

/** Everything that keeps two nodes from being similar, in the order of Cluster Autoscaler's checks. */
export function findDifferences(a: TemplateNode, b: TemplateNode, rules: Rules, read: AmountReader): Difference[] {
  if (rules.balancingLabels.length > 0) return balancingDifferences(a, b, rules.balancingLabels)
  const differences = [
    ...resourceDifferences("capacity", a, b, rules, read),
    ...resourceDifferences("allocatable", a, b, rules, read),
    ...resourceDifferences("free", a, b, rules, read),
    ...labelDifferences(a, b, rules),
  ]
  return rules.poolLabels.some((key) => shareLabel(a, b, key)) ? [] : differences
}

/** Whether both nodes have the same non-empty value for a label. */
export const shareLabel = (a: TemplateNode, b: TemplateNode, key: string): boolean =>
  Boolean(labelOrNull(a, key)) && labelOrNull(a, key) === labelOrNull(b, key)

const union = (a: Iterable<string>, b: Iterable<string>): string[] => [...new Set([...a, ...b])].sort()

function values(check: ResourceCheck, node: TemplateNode, read: AmountReader): Map<string, Value> {
  const amount = (map: ResourceMap, name: string): Amount | undefined =>
    has(node[map], name) ? read(node[map]![name]!, node, map, name) : undefined
  const found = new Map<string, Value>()
  for (const name of check === "free" ? freeNames(keysOf(node.requested)) : keysOf(node[check])) {
    if (check === "free") {
      const milli = freeMilli(name, amount("allocatable", name), amount("requested", name))
      found.set(name, { text: formatMilli(milli), exact: milli, double: Number(milli) })
    } else {
      const { nanos, double } = amount(check, name)!
      found.set(name, { text: node[check]![name]!, exact: nanos, double })
    }
  }
  return found
}

function resourceDifferences(
  check: ResourceCheck,
  a: TemplateNode,
  b: TemplateNode,
  rules: Rules,
  read: AmountReader,
): Difference[] {
  const [ours, theirs] = [values(check, a, read), values(check, b, read)]
  return union(ours.keys(), theirs.keys()).flatMap(
    (key) => resourceDifference(check, key, ours.get(key), theirs.get(key), rules) ?? [],
  )
}

function resourceDifference(
  check: ResourceCheck,
  key: string,
  x: Value | undefined,
  y: Value | undefined,
  rules: Rules,
): Difference | undefined {
  const ratio = check !== "capacity" ? check : key === "memory" ? key : null
  if (x && y && (ratio ? within(x.double, y.double, rules.ratios[ratio]) : x.exact === y.exact)) return undefined
  const absent = check === "free" ? "pods request it on one node only" : "both must list it, even at zero"
  const [why, fix] =
    x && y && ratio ? explainGap(x.double, y.double, ratio, rules) : [x && y ? "they must be equal" : absent, null]
  const [a, b] = [x?.text ?? null, y?.text ?? null]
  const message = `${check} ${key} is ${a ?? "absent"} against ${b ?? "absent"}: ${why}`
  return { check, key, field: `${check}.${key}`, a, b, tolerance: ratio && rules.ratios[ratio], fix, message }
}

function explainGap(x: number, y: number, ratio: keyof Ratios, rules: Rules): [string, SimilarityFix | null] {
  const [low, high] = x < y ? [x, y] : [y, x]
  if (high <= 0) {
    const cause = ratio === "free" ? "pods request more than is allocatable, and " : ""
    return [`${cause}a negative amount is never within a tolerance`, null]
  }
  const needed = smallestRatio(low, high)
  return [`${percent(needed)} apart, and ${percent(rules.ratios[ratio])} is allowed`, { ratios: { [ratio]: needed } }]
}

/** The least ratio of four significant digits that passes, so that it can be typed as it is printed. */
function smallestRatio(low: number, high: number): number {
  const gap = (high - low) / high
  const scale = 10 ** Math.max(0, 3 - Math.floor(Math.log10(gap)))
  for (let digits = Math.floor(gap * scale); ; digits = Math.max(digits + 1, digits * (1 + Number.EPSILON))) {
    const ratio = digits / scale
    if (within(low, high, ratio)) return ratio
  }
}

const percent = (ratio: number): string => `${Number((ratio * 100).toPrecision(12))}%`

const show = (value: string | null): string => (value === null ? "absent" : JSON.stringify(value))

function labelDifference(key: string, a: TemplateNode, b: TemplateNode, fix: SimilarityFix | null): Difference {
  const [x, y] = [labelOrNull(a, key), labelOrNull(b, key)]
  const message = `label ${key} is ${x === y ? "absent from both" : `${show(x)} against ${show(y)}`}`
  return { check: "labels", key, field: `labels.${key}`, a: x, b: y, tolerance: null, fix, message }
}

const labelDifferences = (a: TemplateNode, b: TemplateNode, rules: Rules): Difference[] =>
  union(keysOf(a.labels), keysOf(b.labels))
    .filter((key) => !rules.ignored.has(key) && labelOrNull(a, key) !== labelOrNull(b, key))
    .map((key) => labelDifference(key, a, b, { extraIgnoredLabels: [key] }))

function balancingDifferences(a: TemplateNode, b: TemplateNode, keys: readonly string[]): Difference[] {
  const agree = (key: string): boolean => has(a.labels, key) && labelOrNull(a, key) === labelOrNull(b, key)
  const agreed = keys.filter(agree)
  const fix = agreed.length > 0 ? { balancingLabels: agreed } : null
  return keys.filter((key) => !agree(key)).map((key) => labelDifference(key, a, b, fix))
}
