/** A group that may grow. */
export interface GrowableGroup {
  /** Unique among the groups. */
  readonly id: string
  /** The target size now. */
  readonly size: number
  /** The group never grows past this. */
  readonly maxSize: number
}

/** A group that may shrink. */
export interface ShrinkableGroup {
  /** Unique among the groups. */
  readonly id: string
  /** The target size now. */
  readonly size: number
  /** The group never shrinks below this. */
  readonly minSize: number
}

/** A group's size after balancing. */
export interface BalancedSize {
  /** The group. */
  readonly id: string
  /** Its new, absolute size. */
  readonly newSize: number
}

/**
 * Adds nodes to the smallest groups that have room, as Cluster Autoscaler does, and returns the groups that grew.
 * Nodes beyond the total room are left out. The time taken does not depend on `newNodes`.
 *
 * @example
 * ```ts
 * import { balanceScaleUp } from "fleetkit/kernel"
 *
 * const groups = [
 *   { id: "a", size: 1, maxSize: 10 },
 *   { id: "b", size: 3, maxSize: 10 },
 * ]
 * balanceScaleUp(groups, 4) // [{ id: "a", newSize: 4 }, { id: "b", newSize: 4 }]
 * ```
 */
export function balanceScaleUp(groups: readonly GrowableGroup[], newNodes: number): BalancedSize[] {
  validate(groups, "maxSize", newNodes)
  return fill(groups, newNodes)
}

/** Takes nodes from the largest groups, never below a minimum, and returns the groups that shrank. */
export function balanceScaleDown(groups: readonly ShrinkableGroup[], nodes: number): BalancedSize[] {
  validate(groups, "minSize", nodes)
  const mirrored = groups.map(({ id, size, minSize }) => ({ id, size: 0 - size, maxSize: 0 - minSize }))
  return fill(mirrored, nodes).map(({ id, newSize }) => ({ id, newSize: 0 - newSize }))
}

/*
 * Cluster Autoscaler sorts the groups by size and walks the list, one node a step. Each pass lifts the groups at the
 * lowest level by one. A full group that it meets is retired: exchanged with the first unretired one. So only two
 * things decide the result: the level of the last pass, and the order that the retirements leave. We find that level
 * by bisection, replay the earlier retirements alone, and walk only the last pass.
 */
function fill(groups: readonly GrowableGroup[], wanted: number): BalancedSize[] {
  const list = groups.filter((group) => group.size !== group.maxSize).sort((a, b) => a.size - b.size)
  const nodes = Math.min(wanted, nodesToReach(list, Infinity))
  if (nodes <= 0) return []

  const level = lastLevel(list, nodes)
  let first = retireBelow(list, level)
  const lifted = new Set<GrowableGroup>()
  for (let at = first, left = nodes - nodesToReach(list, level); lifted.size < left; at++) {
    if (list[at]!.maxSize > level) lifted.add(list[at]!)
    else exchange(list, at, first++)
  }
  return list.flatMap((group) => {
    const newSize = sizeAt(group, lifted.has(group) ? level + 1 : level)
    return newSize > group.size ? [{ id: group.id, newSize }] : []
  })
}

const sizeAt = (group: GrowableGroup, level: number): number => Math.max(group.size, Math.min(level, group.maxSize))

const nodesToReach = (groups: readonly GrowableGroup[], level: number): number =>
  groups.reduce((sum, group) => sum + (sizeAt(group, level) - group.size), 0)

/** The highest level that can be reached with a node to spare. */
function lastLevel(sorted: readonly GrowableGroup[], nodes: number): number {
  let low = sorted[0]!.size
  let high = sorted.reduce((most, group) => Math.max(most, group.maxSize), low)
  while (high - low > 1) {
    const middle = low + Math.floor((high - low) / 2)
    if (nodesToReach(sorted, middle) < nodes) low = middle
    else high = middle
  }
  return low
}

/** Replays the retirements of every pass below `level`, and returns how many there were. */
function retireBelow(list: GrowableGroup[], level: number): number {
  const passes = new Map<number, GrowableGroup[]>()
  for (const group of list) {
    const fullAt = sizeAt(group, Infinity)
    if (fullAt >= level) continue
    if (!passes.has(fullAt)) passes.set(fullAt, [])
    passes.get(fullAt)!.push(group)
  }
  const position = new Map(list.map((group, at) => [group, at]))
  let first = 0
  for (const [, full] of [...passes].sort(([a], [b]) => a - b)) {
    for (const at of full.map((group) => position.get(group)!).sort((a, b) => a - b)) {
      position.set(list[first]!, at)
      exchange(list, at, first++)
    }
  }
  return first
}

function exchange<A>(list: A[], i: number, j: number): void {
  ;[list[i], list[j]] = [list[j]!, list[i]!]
}

function validate<Limit extends "minSize" | "maxSize">(
  groups: readonly ({ id: string } & Record<"size" | Limit, number>)[],
  limit: Limit,
  nodes: number,
): void {
  if (groups.length === 0) throw new RangeError("There are no groups to balance")
  if (!Number.isInteger(nodes)) throw new RangeError(`The number of nodes must be a whole number, not ${nodes}`)
  const seen = new Set<string>()
  for (const group of groups) {
    const name = `Group ${JSON.stringify(group.id)}`
    if (seen.has(group.id)) throw new RangeError(`${name} is listed twice`)
    seen.add(group.id)
    for (const field of ["size", limit] as const) {
      if (Number.isSafeInteger(group[field]) && group[field] >= 0) continue
      throw new RangeError(`${name}: ${field} must be a whole number, 0 or more, not ${group[field]}`)
    }
  }
}
