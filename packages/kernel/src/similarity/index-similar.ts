import { labelOrNull } from "./node.ts"
import { type Profile, profiler } from "./profile.ts"
import { resolveRules, type Rules, within } from "./rules.ts"
import type { SimilarityIndex, SimilarityOptions, TemplateNode } from "./types.ts"

/*
 * Similar nodes have the same signature, so nodes are bucketed on it. A bucket is cut into bands of memory, each a
 * little wider than the tolerance on a log scale, so similar nodes are in the same band or adjacent ones. A node is
 * listed under its band and both neighbours: one list then holds all of a node's candidates, already in order.
 * Bands only narrow the search, and the exact test decides. Answers are not stored, so memory stays linear.
 */

/**
 * Indexes nodes so that those similar to any one are found without comparing all pairs. It agrees with `compareNodes`.
 *
 * @throws RangeError for a bad option, or a bad quantity, which it names with its node and field.
 */
export function indexSimilar(nodes: readonly TemplateNode[], options: SimilarityOptions = {}): SimilarityIndex {
  const rules = resolveRules(options)
  const profiles = nodes.map(profiler(rules))
  const candidates = findCandidates(profiles, rules.ratios.memory)
  const pools = rules.balancingLabels.length > 0 ? [] : rules.poolLabels.map((key) => poolMates(nodes, key))

  return {
    similarTo(index) {
      if (!Number.isInteger(index) || index < 0 || index >= profiles.length)
        throw new RangeError(`There is no node at index ${index}: the index holds ${profiles.length}`)
      const found = withinTolerances(index, candidates[index]!, profiles, rules)
      if (pools.length === 0) return found
      const mates = pools.flatMap((pool) => pool[index]!).filter((other) => other !== index)
      return [...new Set([...found, ...mates])].sort((a, b) => a - b)
    },
  }
}

function withinTolerances(
  index: number,
  candidates: readonly number[],
  profiles: readonly (Profile | undefined)[],
  { ratios: { memory, allocatable, free } }: Rules,
): number[] {
  const found: number[] = []
  if (candidates.length < 2) return found
  const { amounts, firstFree } = profiles[index]!
  const { length } = amounts
  for (let at = 0; at < candidates.length; at++) {
    const other = candidates[at]!
    const theirs = profiles[other]!.amounts
    let i = 0
    for (; i < length; i++) {
      if (amounts[i] === theirs[i] && amounts[i]! >= 0) continue
      if (!within(amounts[i]!, theirs[i]!, i === 0 ? memory : i < firstFree ? allocatable : free)) break
    }
    if (i === length && other !== index) found.push(other)
  }
  return found
}

/** For each node, an ascending list that holds every node similar to it. Nodes share these lists. */
function findCandidates(profiles: readonly (Profile | undefined)[], memoryRatio: number): number[][] {
  const bandOf = memoryBands(memoryRatio)
  const buckets = new Map<object, Map<number, number[]>>()
  return profiles.map((profile, index) => {
    if (!profile) return []
    let bands = buckets.get(profile.signature)
    if (!bands) buckets.set(profile.signature, (bands = new Map()))
    const band = bandOf(profile.amounts[0]!)
    append(bands, band - 1, index)
    append(bands, band + 1, index)
    return append(bands, band, index)
  })
}

function memoryBands(ratio: number): (milli: number) => number {
  if (ratio >= 0.5) return () => 0
  // The slack is far more than rounding can move a logarithm or the tolerance test.
  const width = 1e-6 - Math.log1p(-ratio)
  return (milli) => Math.floor(Math.log(Math.max(milli, 1)) / width)
}

/** For each node, the nodes that have its non-empty value for a label. */
function poolMates(nodes: readonly TemplateNode[], key: string): number[][] {
  const pools = new Map<string, number[]>()
  return nodes.map((node, index) => {
    const pool = labelOrNull(node, key)
    return pool ? append(pools, pool, index) : []
  })
}

function append<Key>(lists: Map<Key, number[]>, key: Key, index: number): number[] {
  let list = lists.get(key)
  if (list) list.push(index)
  else lists.set(key, (list = [index]))
  return list
}
