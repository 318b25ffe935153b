import { describe, expect, test } from "vitest"
import { tally } from "./support/account.ts"
import {
  memoryAccount,
  sketchCatalog,
  specsIn,
  STYLES,
  STYLES_AND_MODES,
  TYPES,
  ZONES,
} from "./support/memory-account.ts"

describe.each(STYLES_AND_MODES)("$style, $mode", ({ style, mode }) => {
  const open = (scenario = {}) => memoryAccount(style, sketchCatalog(style, ZONES, TYPES), scenario)
  const spec = specsIn(mode)
  const refusedFor = (tag: string, field: string) => ({ tag, problems: [{ field }], mayHaveTakenEffect: false })

  describe("limits", () => {
    test.each([
      [{ maxNodes: 9 }, "limits.maxNodes"],
      [{ maxHourlyUsd: 0.99 }, "limits.maxHourlyUsd"],
    ])("a spec that passes %o is refused before any write", async (limits, field) => {
      const { kit, writes } = open()
      await expect(kit.apply(spec(10, { limits }))).rejects.toMatchObject(refusedFor("LimitExceeded", field))
      expect(writes()).toBe(0)
    })

    test("a spec that just meets them is filled", async () => {
      const report = await open().kit.apply(spec(10, { limits: { maxNodes: 10, maxHourlyUsd: 1 } }))
      expect([report.nodes.length, report.shortfall]).toEqual([10, 0])
    })

    test("larger machines are taken where the cheapest would be too many", async () => {
      const { kit, live } = open()
      const capacity = { total: 32, unit: "vcpu" } as const
      await kit.apply(spec(32, { capacity, machines: ["m1.small", "m1.large"], limits: { maxNodes: 4 } }))
      expect(tally(live(), "type")).toEqual({ "m1.large": 4 })
    })

    test("fallback stops at the cost limit, and the report says so", async () => {
      const { kit, live } = open({ stock: [{ market: "spot", count: 0 }] })
      const capacity = { total: 10, default: "spot" } as const
      const limits = { maxHourlyUsd: 0.45 }
      const report = await kit.apply(spec(10, { capacity, spot: { fallback: "on-demand" }, limits }))
      expect([tally(live(), "market"), report.shortfall]).toEqual([{ "on-demand": 4 }, 6])
      expect(report.refusals).toContainEqual(expect.objectContaining({ kind: "limit", code: "limits.maxHourlyUsd" }))
    })

    test("spot.maxPrice holds when the cheap pools are empty", async () => {
      const { kit, live } = open({ stock: [{ type: "m1.small", count: 2 }] })
      const capacity = { total: 16, default: "spot", unit: "vcpu" } as const
      const machines = ["m1.small", "m1.large"]
      const report = await kit.apply(spec(16, { capacity, machines, spot: { maxPrice: 0.02 } }))
      expect([tally(live(), "type"), report.shortfall]).toEqual([{ "m1.small": 2 }, 12])
    })

    test("a shrink past maxRemovals removes nothing", async () => {
      const { kit, live } = open()
      const limits = { maxRemovals: 3 }
      await kit.apply(spec(10, { limits }))
      await expect(kit.apply(spec(6, { limits }))).rejects.toMatchObject(
        refusedFor("LimitExceeded", "limits.maxRemovals"),
      )
      expect(live()).toHaveLength(10)
      expect((await kit.apply(spec(7, { limits }))).removed).toHaveLength(3)
    })

    test("with no prices a cost limit is refused, no cost is shown, and a list goes in order", async () => {
      const unpriced = TYPES.map(({ name, vcpu }) => ({ name, vcpu }))
      const { kit } = memoryAccount(style, sketchCatalog(style, ZONES, unpriced))
      await expect(kit.plan(spec(2, { limits: { maxHourlyUsd: 5 } }))).rejects.toMatchObject(
        refusedFor("Unsupported", "limits.maxHourlyUsd"),
      )
      const plan = await kit.plan(spec(2, { machines: ["m1.large", "m1.small"] }))
      expect([plan.cost, plan.machines.map(({ type }) => type)]).toEqual([undefined, ["m1.large", "m1.large"]])
      expect(plan.warnings).toContainEqual(expect.stringContaining("in the listed order"))
    })
  })

  describe("a saved plan", () => {
    const saved = <T>(plan: T): T => JSON.parse(JSON.stringify(plan))

    test("applies in another process, and is harmless a second time", async () => {
      const { kit, connect, live } = open()
      const plan = saved(await kit.plan(spec(4)))
      expect(plan.cost).toMatchObject({ hourlyUsd: 0.4, ceilingHourlyUsd: 0.4, asOf: "2026-01-01" })
      await connect().apply(plan)
      expect([(await connect().apply(plan)).steps, live().length]).toEqual([[], 4])
    })

    test("is stale once it would remove more than it showed", async () => {
      const { kit, live } = open()
      await kit.apply(spec(6))
      const plan = saved(await kit.plan(spec(4)))
      await kit.apply(spec(7))
      await expect(kit.apply(plan)).rejects.toMatchObject({ tag: "StalePlan", mayHaveTakenEffect: false })
      expect(live()).toHaveLength(7)
    })

    test("is stale once prices pass its ceiling", async () => {
      const plan = saved(await open().kit.plan(spec(4)))
      const dearer = memoryAccount(style, sketchCatalog(style, ZONES, [{ ...TYPES[0]!, onDemand: 0.11 }]))
      await expect(dearer.kit.apply(plan)).rejects.toMatchObject({
        tag: "StalePlan",
        message: expect.stringContaining("ceiling was $0.4"),
      })
      expect(dearer.writes()).toBe(0)
    })

    test("applies for no other owner", async () => {
      const { kit, connect } = open()
      const plan = saved(await kit.plan(spec(4)))
      await expect(connect({ owner: "other" }).apply(plan)).rejects.toMatchObject(refusedFor("StalePlan", "owner"))
    })

    test("shows a ceiling that covers fallback", async () => {
      const { kit, sim, live } = open()
      const capacity = { total: 4, default: "spot" } as const
      const plan = saved(await kit.plan(spec(4, { capacity, spot: { fallback: "on-demand" } })))
      expect(plan.cost).toMatchObject({ hourlyUsd: 0.12, ceilingHourlyUsd: 0.4 })
      sim.update({ stock: [{ market: "spot", count: 0 }] })
      await kit.apply(plan)
      expect(tally(live(), "market")).toEqual({ "on-demand": 4 })
    })
  })
})

test.each(STYLES)("many small keys spread over the zones, although one is cheaper (%s)", async (style) => {
  const catalog = sketchCatalog(style, ZONES, TYPES)
  catalog.machineTypes[0]!.offerings[0]!.spotPrice = 0.02
  const { kit, live } = memoryAccount(style, catalog)
  const job = { name: "work", capacity: { total: 1, default: "spot" }, machines: ["m1.small"] } as const
  for (const key of "abcdef") await kit.acquire(job, key)
  expect(tally(live(), "zone")).toEqual({ "zone-a": 3, "zone-b": 3 })
})

test("groups that are slow to refuse do not keep requirements from their fallback", async () => {
  const types = Array.from({ length: 30 }, (_, index) => ({ ...TYPES[0]!, name: `m${index}.small` }))
  const scenario = { readLagSeconds: 60, stock: [{ market: "spot", count: 0 }] } as const
  const { kit, live } = memoryAccount("counted", sketchCatalog("counted", ZONES, types), scenario)
  const capacity = { total: 2, default: "spot" } as const
  await kit.apply({ name: "work", mode: "maintain", capacity, machines: {}, spot: { fallback: "on-demand" } })
  expect(tally(live(), "market")).toEqual({ "on-demand": 2 })
})

test.each(STYLES)("acquired machines count toward limits, and the rest is a shortfall (%s)", async (style) => {
  const { kit, live } = memoryAccount(style, sketchCatalog(style, ZONES, TYPES))
  const job = { name: "work", capacity: { total: 4 }, machines: ["m1.small"], limits: { maxNodes: 6 } }
  await kit.acquire(job, "first")
  const second = await kit.acquire(job, "second")
  expect([second.nodes.length, second.shortfall, live().length]).toEqual([2, 2, 6])
})
