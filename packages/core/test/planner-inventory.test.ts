import { expect, it } from "vitest"
import { passedLimit, usageOf } from "../src/planner/inventory/limits.ts"
import { Mark } from "../src/state/marks.ts"
import { replacesMarks } from "../src/state/successions.ts"
import { idsOf, machine, resolve, survey } from "./support/planner.ts"

const acquired = { labels: { [Mark.key]: "job" } }

it("counts only the working machines of its own key", () => {
  const machines = [
    machine("a1"),
    machine("a2", { state: "stopped" }),
    machine("a3", { state: "terminating" }),
    machine("a4", acquired),
  ]
  const { own, others } = survey({}, machines).inventory
  expect([idsOf(own), idsOf(others)]).toEqual([["a1"], ["a2", "a4"]])
  expect(idsOf(survey({}, machines, { key: "job" }).inventory.own)).toEqual(["a4"])
})

it("counts a fallback machine toward spot, at the price that it is billed", () => {
  const { own } = survey({}, [machine("a1", { labels: { [Mark.fallback]: "spot" } })]).inventory
  expect(own).toMatchObject([{ toward: "spot", price: 0.1 }])
})

it("tells drift, which stays, from what must be replaced", () => {
  const drifted = survey({ machines: ["big"] }, [machine("a1")]).inventory
  expect(drifted.own).toMatchObject([{ drift: "of a type that the spec no longer allows" }])
  const outdated = survey({ mode: "maintain" }, [machine("a1")]).inventory
  expect([idsOf(outdated.outdated), [...outdated.replacements.keys()]]).toEqual([["a1"], ["mode"]])
})

it("takes what a group was asked for and lacks as a gap, which counts toward the limits", () => {
  const spec = { mode: "maintain", limits: { maxNodes: 2 } } as const
  const group = {
    id: "g",
    labels: { [Mark.network]: resolve(spec).network },
    template: "t",
    pools: [{ type: "small", zone: "a", weight: 1 }],
    targets: { "on-demand": 3, spot: 0 },
    stuck: [],
  }
  const { resolved, inventory } = survey(spec, [machine("a1", { group: "g" })], {}, [group])
  expect(inventory.arriving).toMatchObject([{ market: "on-demand", units: 2, zone: "a" }])
  expect(passedLimit(resolved, undefined, usageOf(resolved, inventory.live, inventory.arriving))?.kind).toBe(
    "max-nodes",
  )
})

it("turns a succession round when the spec goes back, though it also names a successor", () => {
  const machines = [
    machine("a1"),
    machine("a2", { type: "big", labels: { ...replacesMarks(["a1"], 1), [Mark.record]: "1" } }),
    machine("a3", { type: "big", labels: { ...replacesMarks(["a2", "a1"], 1), [Mark.record]: "2" } }),
  ]
  expect(idsOf(survey({ capacity: { total: 1 } }, machines).inventory.predecessors)).toEqual(["a2"])
})
