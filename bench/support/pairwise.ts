import type { SimilarityOptions, TemplateNode } from "../../packages/kernel/src/index.ts"
import { amountReader, freeMilli, freeNames, type ResourceMap } from "../../packages/kernel/src/similarity/node.ts"
import { resolveRules, within } from "../../packages/kernel/src/similarity/rules.ts"

function agree<A>(a: Map<string, A>, b: Map<string, A>, same: (x: A, y: A, key: string) => boolean): boolean {
  if (a.size !== b.size) return false
  for (const [key, value] of a) if (!b.has(key) || !same(value, b.get(key)!, key)) return false
  return true
}

/** Cluster Autoscaler's method: parse each node once, then compare it with every other, stopping at a difference. */
export function pairwise(nodes: readonly TemplateNode[], options: SimilarityOptions): (index: number) => number[] {
  const { ignored, ratios } = resolveRules(options)
  const read = amountReader()
  const amounts = (node: TemplateNode, map: ResourceMap) =>
    new Map(Object.entries(node[map] ?? {}).map(([name, text]) => [name, read(text, node, map, name)]))
  const parsed = nodes.map((node) => {
    const [allocatable, requested] = [amounts(node, "allocatable"), amounts(node, "requested")]
    const free = (name: string): number => Number(freeMilli(name, allocatable.get(name), requested.get(name)))
    return {
      capacity: amounts(node, "capacity"),
      allocatable,
      free: new Map(freeNames([...requested.keys()]).map((name) => [name, free(name)])),
      labels: new Map(Object.entries(node.labels ?? {}).filter(([key]) => !ignored.has(key))),
    }
  })
  const similar = (a: (typeof parsed)[number], b: (typeof parsed)[number]): boolean =>
    agree(a.capacity, b.capacity, (x, y, key) =>
      key === "memory" ? within(x.double, y.double, ratios.memory) : x.nanos === y.nanos,
    ) &&
    agree(a.allocatable, b.allocatable, (x, y) => within(x.double, y.double, ratios.allocatable)) &&
    agree(a.free, b.free, (x, y) => within(x, y, ratios.free)) &&
    agree(a.labels, b.labels, (x, y) => x === y)
  return (index) => {
    const found: number[] = []
    for (let other = 0; other < parsed.length; other++)
      if (other !== index && similar(parsed[index]!, parsed[other]!)) found.push(other)
    return found
  }
}
