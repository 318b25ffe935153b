import { amountReader, freeMilli, freeNames, keysOf, labelOrNull, labelValue } from "./node.ts"
import type { Rules } from "./rules.ts"
import type { TemplateNode } from "./types.ts"

/** A node, split into the part that must match exactly and the part that has tolerances. */
export interface Profile {
  /** Equal for two nodes exactly when their compared labels, resource names and capacities but memory are. */
  readonly signature: string
  /** Memory capacity (zero if absent), then each allocatable amount, then each free amount. */
  readonly amounts: readonly number[]
  /** Where the free amounts start. */
  readonly firstFree: number
}

/** Makes profiles that are comparable with each other. A node that can match nothing has none. */
export function profiler(rules: Rules): (node: TemplateNode) => Profile | undefined {
  if (rules.balancingLabels.length > 0) return (node) => labelOnlyProfile(node, rules.balancingLabels)
  const read = amountReader()
  const labelKeys = layouts((keys) => keys.filter((key) => !rules.ignored.has(key)).sort())
  const resourceKeys = layouts((keys) => keys.sort())
  const freeKeys = layouts(freeNames)
  const code = codes()

  return (node) => {
    const labels = labelKeys(node.labels)
    const capacity = resourceKeys(node.capacity)
    const allocatable = resourceKeys(node.allocatable)
    const free = freeKeys(node.requested)
    const exact = [labels.id, capacity.id, allocatable.id, free.id]
    const amounts = [0]
    for (const key of labels.keys) exact.push(code(labelValue(node, key)))
    for (const name of capacity.keys) {
      const amount = read(node, "capacity", name)
      if (name === "memory") amounts[0] = amount.double
      else exact.push(code(amount.nanos))
    }
    for (const name of allocatable.keys) amounts.push(read(node, "allocatable", name).double)
    const firstFree = amounts.length
    for (const name of free.keys) amounts.push(Number(freeMilli(node, name, read)))
    return { signature: exact.join(), amounts, firstFree }
  }
}

function labelOnlyProfile(node: TemplateNode, keys: readonly string[]): Profile | undefined {
  const values = keys.map((key) => labelOrNull(node, key))
  return values.includes(null) ? undefined : { signature: JSON.stringify(values), amounts: [0], firstFree: 1 }
}

/** Numbers each distinct value. */
function codes(): (value: string | bigint) => number {
  const known = new Map<string | bigint, number>()
  return (value) => {
    let code = known.get(value)
    if (code === undefined) known.set(value, (code = known.size))
    return code
  }
}

/** The keys of a map that count, in a fixed order, and a number that is equal for equal lists. */
interface Layout {
  readonly id: number
  readonly keys: readonly string[]
}

interface Branch {
  next?: Map<string, Branch>
  layout?: Layout
}

/** Nodes repeat a few sequences of keys, so each sequence is filtered and sorted once, and found again in a trie. */
function layouts(select: (keys: string[]) => string[]): (map: object | undefined) => Layout {
  const root: Branch = {}
  const code = codes()
  return (map) => {
    const own = keysOf(map)
    let branch = root
    for (const key of own) {
      let next = (branch.next ??= new Map<string, Branch>()).get(key)
      if (!next) branch.next.set(key, (next = {}))
      branch = next
    }
    if (branch.layout) return branch.layout
    const keys = select(own)
    return (branch.layout = { id: code(JSON.stringify(keys)), keys })
  }
}
