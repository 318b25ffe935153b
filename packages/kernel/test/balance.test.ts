import fc from "fast-check"
import { expect, it } from "vitest"
import { type BalancedSize, balanceScaleDown, balanceScaleUp, type GrowableGroup } from "../src/index.ts"

/** Cluster Autoscaler's walk, one node a step. */
function walk(groups: GrowableGroup[], newNodes: number): BalancedSize[] {
  const list = groups.filter((g) => g.size !== g.maxSize).map((g) => ({ ...g, newSize: g.size }))
  list.sort((a, b) => a.size - b.size)
  let left = Math.min(
    newNodes,
    list.reduce((sum, g) => sum + Math.max(0, g.maxSize - g.size), 0),
  )
  for (let first = 0, at = 0; left > 0;) {
    const group = list[at]!
    if (group.newSize < group.maxSize) {
      group.newSize++
      left--
    } else {
      list[at] = list[first]!
      list[first++] = group
    }
    at = at + 1 < list.length && list[at]!.newSize > list[at + 1]!.newSize ? at + 1 : first
  }
  return list.filter((g) => g.newSize > g.size).map(({ id, newSize }) => ({ id, newSize }))
}

const sized = (...sizes: number[]) => sizes.map((size, i) => ({ id: "abc"[i]!, size, minSize: 0, maxSize: 10 }))
const byId = (sizes: BalancedSize[]) => Object.fromEntries(sizes.map(({ id, newSize }) => [id, newSize]))

it("adds 8 to 1, 3 and 6 as 6, 6, 6, or 4, 7, 7 when the first is capped at 4", () => {
  const groups = sized(1, 3, 6)
  expect(byId(balanceScaleUp(groups, 8))).toEqual({ a: 6, b: 6 })
  groups[0]!.maxSize = 4
  expect(byId(balanceScaleUp(groups, 8))).toEqual({ a: 4, b: 7, c: 7 })
})

it("matches the one-at-a-time walk, ties and order included", () => {
  const groups = fc
    .array(fc.record({ size: fc.nat(8), maxSize: fc.nat(14) }), { minLength: 1, maxLength: 20, size: "max" })
    .map((list) => list.map((group, i) => ({ id: `g${i}`, ...group })))
  fc.assert(
    fc.property(groups, fc.integer({ min: -1, max: 80 }), (list, nodes) => {
      expect(balanceScaleUp(list, nodes)).toEqual(walk(list, nodes))
    }),
    { seed: 1, numRuns: 4000 },
  )
})

it("hands out a quadrillion nodes", () => {
  const groups = sized(0, 5, 7).map((group) => ({ ...group, maxSize: group.id === "c" ? 9 : 2 ** 53 - 1 }))
  expect(byId(balanceScaleUp(groups, 1e15 - 3))).toEqual({ a: 5e14, b: 5e14, c: 9 })
})

it("shrinks the largest groups first, down to their minimums", () => {
  const groups = sized(1, 3, 6)
  expect(byId(balanceScaleDown(groups, 5))).toEqual({ b: 2, c: 2 })
  groups[2]!.minSize = 5
  expect(byId(balanceScaleDown(groups, 99))).toEqual({ a: 0, b: 0, c: 5 })
})

it("refuses bad input by name", () => {
  expect(() => balanceScaleUp([], 1)).toThrow("no groups")
  expect(() => balanceScaleUp(sized(1), NaN)).toThrow("whole number")
  expect(() => balanceScaleUp(sized(1.5), 1)).toThrow('Group "a": size')
  expect(() => balanceScaleUp([...sized(1), ...sized(2)], 1)).toThrow("listed twice")
})
