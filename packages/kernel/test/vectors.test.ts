import { readFileSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { hasShared, sharedPath } from "../../../test/support/shared.ts"
import { balanceScaleUp, compareNodes, type GrowableGroup, indexSimilar, parseQuantity } from "../src/index.ts"
import type { SimilarityOptions, TemplateNode } from "../src/index.ts"

const read = (name: string): string => readFileSync(sharedPath(`vectors/${name}`), "utf8")
function lines<Line>(name: string): Line[] {
  const all = read(name).trim().split("\n")
  expect(all.length).toBeGreaterThan(50)
  return all.map((line) => JSON.parse(line) as Line)
}

describe.skipIf(!hasShared)("Cluster Autoscaler's own answers", () => {
  it("quantities", () => {
    for (const { text, milli } of lines<{ text: string; milli?: string }>("quantity.jsonl")) {
      if (milli === undefined) expect(() => parseQuantity(text), text).toThrow(/is not a quantity/)
      else expect(parseQuantity(text).milli, text).toBe(BigInt(milli))
    }
  })

  it.each(["similarity.jsonl", "similarity-azure.jsonl"])("%s, both ways and through the index", (file) => {
    type Line = SimilarityOptions & { id: string; a: TemplateNode; b: TemplateNode; similar: boolean }
    for (const { id, a, b, similar, ...options } of lines<Line>(file)) {
      expect(compareNodes(a, b, options).similar, id).toBe(similar)
      expect(compareNodes(b, a, options).similar, id).toBe(similar)
      expect(indexSimilar([a, b], options).similarTo(0), id).toEqual(similar ? [1] : [])
    }
  })

  it("balancing", () => {
    type Line = {
      id: string
      groups: GrowableGroup[]
      newNodes: number
      expected: Record<string, number>
      ties: string
    }
    for (const { id, groups, newNodes, expected, ties } of lines<Line>("balance.jsonl")) {
      const grown = balanceScaleUp(groups, newNodes).map((group) => [group.id, group.newSize] as const)
      if (ties === "exact") {
        expect(grown, id).toEqual(Object.entries(expected))
        continue
      }
      const ours = groups.map((group) => new Map(grown).get(group.id) ?? group.size)
      const theirs = groups.map((group) => expected[group.id] ?? group.size)
      expect(
        ours.toSorted((a, b) => a - b),
        id,
      ).toEqual(theirs.toSorted((a, b) => a - b))
      groups.forEach(({ size, maxSize }, i) => {
        expect(Math.abs(ours[i]! - theirs[i]!), id).toBeLessThanOrEqual(1)
        expect(ours[i]! >= size && ours[i]! <= Math.max(size, maxSize), id).toBe(true)
      })
    }
  })

  it("the similar groups of each of 1,000", () => {
    const nodes = JSON.parse(read("groups-1000.json")) as TemplateNode[]
    const index = indexSimilar(nodes, { provider: "aws" })
    expect(nodes.map((_, i) => index.similarTo(i))).toEqual(JSON.parse(read("groups-1000.expected.json")))
  })
})
