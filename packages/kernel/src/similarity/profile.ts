import { type Amount, amountReader, freeMilli, freeNames, keysOf, labelOrNull, labelText } from "./node.ts"
import type { Rules } from "./rules.ts"
import type { TemplateNode } from "./types.ts"

/** A node, split into the part that must match exactly and the part that has tolerances. */
export interface Profile {
  /** The same object for two nodes exactly when their compared labels, resource names and capacities but memory agree. */
  readonly signature: object
  /** Memory capacity (zero if absent), then each allocatable amount, then each free amount. */
  readonly amounts: readonly number[]
  /** Where the free amounts start. */
  readonly firstFree: number
}

/** Makes profiles that are comparable with each other. A node that can match nothing has none. */
export function profiler(rules: Rules): (node: TemplateNode) => Profile | undefined {
  const root = new Trie()
  if (rules.balancingLabels.length > 0) return (node) => labelOnlyProfile(node, rules.balancingLabels, root)
  const read = amountReader()
  const labelLayout = layouts((keys) => keys.filter((key) => !rules.ignored.has(key)).sort())
  const resourceLayout = layouts((keys) => keys.toSorted())
  const freeLayout = layouts(freeNames)

  return (node) => {
    const labels = labelLayout(node.labels)
    const capacity = resourceLayout(node.capacity)
    const allocatable = resourceLayout(node.allocatable)
    const free = freeLayout(node.requested)
    let signature = root.child(labels.id).child(capacity.id).child(allocatable.id).child(free.id)
    const amounts = [0]

    let values = valuesOf(node.labels)
    for (const { key, at } of labels.fields) signature = signature.child(labelText(values[at], node, key))

    values = valuesOf(node.capacity)
    for (const { key, at } of capacity.fields) {
      const amount = read(values[at]!, node, "capacity", key)
      if (key === "memory") amounts[0] = amount.double
      else signature = signature.child(amount.nanos)
    }

    values = valuesOf(node.allocatable)
    const offered: Amount[] = []
    for (const { key, at } of allocatable.fields) {
      const amount = read(values[at]!, node, "allocatable", key)
      offered.push(amount)
      amounts.push(amount.double)
    }

    values = valuesOf(node.requested)
    const firstFree = amounts.length
    for (const { key, at } of free.fields) {
      const position = allocatable.keys.indexOf(key)
      const all = position < 0 ? undefined : offered[position]
      const taken = at < 0 ? undefined : read(values[at]!, node, "requested", key)
      amounts.push(taken ? Number(freeMilli(key, all, taken)) : (all?.double ?? 0))
    }
    return { signature, amounts, firstFree }
  }
}

function labelOnlyProfile(node: TemplateNode, keys: readonly string[], root: Trie<unknown>): Profile | undefined {
  const values = keys.map((key) => labelOrNull(node, key))
  if (values.includes(null)) return undefined
  return { signature: values.reduce((trie, value) => trie.child(value), root), amounts: [0], firstFree: 1 }
}

const valuesOf = (map: Readonly<Record<string, string>> | undefined): string[] => (map ? Object.values(map) : [])

/** The keys of a map that count, in a fixed order. */
interface Layout {
  /** The same object for equal lists of keys. */
  readonly id: object
  readonly keys: readonly string[]
  /** Each key, with its position among the map's own, or -1. */
  readonly fields: readonly { readonly key: string; readonly at: number }[]
}

/** Nodes repeat a few sequences of keys, so each sequence is filtered and sorted once. */
function layouts(select: (keys: string[]) => string[]): (map: object | undefined) => Layout {
  const bySequence = new Trie<Layout>()
  const ids = new Trie()
  return (map) => {
    const own = keysOf(map)
    const leaf = bySequence.descend(own)
    if (leaf.value) return leaf.value
    const keys = select(own)
    const positions = new Map(own.map((key, at) => [key, at]))
    const fields = keys.map((key) => ({ key, at: positions.get(key) ?? -1 }))
    return (leaf.value = { id: ids.descend(keys), keys, fields })
  }
}

/** Gives each sequence of keys one object. Most steps have one way on, which costs a comparison and no hashing. */
class Trie<Value> {
  value: Value | undefined = undefined
  private firstKey: unknown = undefined
  private first: Trie<Value> | undefined = undefined
  private others: Map<unknown, Trie<Value>> | undefined = undefined

  child(key: unknown): Trie<Value> {
    if (this.first === undefined) {
      this.firstKey = key
      return (this.first = new Trie())
    }
    if (this.firstKey === key) return this.first
    let next = (this.others ??= new Map<unknown, Trie<Value>>()).get(key)
    if (!next) this.others.set(key, (next = new Trie()))
    return next
  }

  descend(keys: readonly string[]): Trie<Value> {
    return keys.reduce<Trie<Value>>((trie, key) => trie.child(key), this)
  }
}
