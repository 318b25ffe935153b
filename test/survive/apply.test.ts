import { decodePlan, type FleetSpec, formatPlan } from "@fleetkit/core"
import { describe, expect, it } from "vitest"
import { STYLES, STYLES_AND_MODES } from "../support/memory-account.ts"
import { leftAfter, survivingAccount } from "./support.ts"

const spot = (total: number) => ({ capacity: { total, default: "spot" } }) as const
const vcpus = ({ vcpu }: { vcpu: number }) => vcpu
const sorted = (counts: number[]) => counts.toSorted((a, b) => b - a)

it.each(STYLES)("buys no cover for spot that then falls back, on a %s cloud", async (style) => {
  for (const zone of ["zone-a", "zone-b"]) {
    const { kit, spec, sim } = survivingAccount(style, "instant", { stock: [{ market: "spot", count: 0 }] })
    const distribution = { shape: "even", zones: [zone, "zone-c"] } as const
    const capacity = { total: 1, spot: 1, default: "on-demand" } as const
    const report = await kit.acquire(spec(1, { capacity, distribution, spot: { fallback: "on-demand" } }), "job")
    expect([report.shortfall, sim.truth.allMachines().length]).toEqual([0, 2])
  }
})

describe.each(STYLES_AND_MODES)("survive, on a $style cloud in $mode mode", ({ style, mode }) => {
  it("holds through growth and shrink with no machine to spare, and is quiet", async () => {
    const { spec, settle, perZone } = survivingAccount(style, mode)
    for (const [total, zones] of [
      [10, [5, 5, 5]],
      [21, [11, 11, 10]],
      [4, [2, 2, 2]],
      [1, [1, 1, 0]],
    ] as const) {
      const report = await settle(spec(total))
      expect(report).toMatchObject({
        shortfall: 0,
        isQuiet: true,
        survival: { loss: "zone", left: total, shortfall: 0 },
      })
      expect(sorted(perZone())).toEqual(zones)
    }
    await settle(spec(0))
    expect(perZone()).toEqual([0, 0, 0])
  })

  it.each(["any", "balanced", "even"] as const)(
    "holds with mixed weights and markets, under shape %s",
    async (shape) => {
      for (const survive of ["zone", "pool"] as const)
        for (const cover of ["spot", "on-demand"] as const) {
          const { spec, settle, live } = survivingAccount(style, mode)
          for (const total of [30, 75, 22]) {
            const other = cover === "spot" ? { onDemand: 10 } : { spot: 10 }
            const capacity = { total, unit: "vcpu", default: cover, ...other } as const
            const machines = ["m1.small", "m2.small", "m1.large"]
            const report = await settle(spec(total, { survive, capacity, machines, distribution: { shape } }))
            expect(report).toMatchObject({ shortfall: 0, isQuiet: true })
            expect(leftAfter(survive, live(), vcpus)).toBe(report.survival?.left)
            expect(report.survival?.left).toBeGreaterThanOrEqual(total)
            expect(report.survival?.left).toBeLessThan(total + 8)

            const unitsOf = (market: string, zone?: string) =>
              live().reduce(
                (sum, each) => sum + (each.market === market && (zone ?? each.zone) === each.zone ? each.vcpu : 0),
                0,
              )
            expect(unitsOf(cover === "spot" ? "on-demand" : "spot")).toBeLessThan(10 + 8)
            const loads = ["zone-a", "zone-b", "zone-c"].map((zone) => unitsOf(cover, zone))
            if (shape !== "any") expect(Math.max(...loads) - Math.min(...loads)).toBeLessThanOrEqual(8)
          }
        }
    },
  )

  it("covers a dry zone's share in the other two", async () => {
    const { spec, settle, perZone } = survivingAccount(style, mode, { stock: [{ zone: "zone-c", count: 0 }] })
    expect(await settle(spec(6))).toMatchObject({ shortfall: 0, isQuiet: true })
    expect(perZone()).toEqual([6, 6, 0])
  })

  it("buys nothing in one zone that a dry one would leave spare, under shape even", async () => {
    const { spec, settle, sim, perZone } = survivingAccount(style, mode, { stock: [{ zone: "zone-c", count: 4 }] })
    const report = await settle(spec(6, { distribution: { shape: "even", zones: ["zone-b", "zone-c"] } }))
    expect([report.shortfall, perZone()]).toEqual([2, [0, 4, 4]])
    // The first round cannot know of the shortage.
    expect(sim.truth.allMachines().length).toBeLessThanOrEqual(10)
  })

  it("falls back to on-demand only where spot cannot give the cover", async () => {
    const stock = ["zone-b", "zone-c"].map((zone) => ({ zone, market: "spot", count: 0 }) as const)
    const { spec, settle, live } = survivingAccount(style, mode, { stock })
    expect(await settle(spec(6, { ...spot(6), spot: { fallback: "on-demand" } }))).toMatchObject({ shortfall: 0 })
    expect(leftAfter("zone", live())).toBe(6)
    expect(live().filter(({ market }) => market === "on-demand")).toHaveLength(6)
  })

  it("has its total where it cannot survive, and says by how much it fails", async () => {
    const stock = [
      { zone: "zone-b", count: 2 },
      { zone: "zone-c", count: 0 },
    ]
    const { spec, kit, perZone } = survivingAccount(style, mode, { stock })
    const report = await kit.apply(spec(6))
    expect(perZone()).toEqual([expect.toSatisfy((count) => count >= 4), 2, 0])
    expect(report).toMatchObject({ shortfall: 4, survival: { worst: "zone-a", left: 2, shortfall: 4 } })
    expect(report.warnings).toContain(
      "The fleet does not survive the loss of a zone: losing zone-a would leave 2 machines, which is 4 under its total.",
    )
  })

  it("spreads spot over pools, and a group refills each from that pool alone", async () => {
    const { spec, settle, live, sim, clock } = survivingAccount(style, mode)
    const wanted = spec(10, { ...spot(10), survive: "pool", machines: ["m1.small", "m2.small"] })
    expect(await settle(wanted)).toMatchObject({ isQuiet: true, survival: { loss: "pool", left: 10 } })
    expect(live()).toHaveLength(12)
    sim.preempt({ ids: live().flatMap(({ id, type }) => (type === "m2.small" ? id : [])) })
    await clock.sleep(600_000)
    if (mode === "instant") await settle(wanted)
    expect(leftAfter("pool", live())).toBe(10)
  })

  it("buys no on-demand cover for spot that cannot be had", async () => {
    const { spec, kit, live } = survivingAccount(style, mode, { stock: [{ market: "spot", count: 0 }] })
    const report = await kit.apply(spec(6, { capacity: { total: 6, spot: 6 } }))
    expect(report.shortfall).toBe(6)
    expect(live().length).toBeLessThanOrEqual(3)
  })

  it("keeps the old market's cover until the new one is whole", async () => {
    const { spec, settle, sim, live, watch } = survivingAccount(style, mode)
    await settle(spec(6))
    const seen = watch("zone")
    sim.update({ stock: [{ market: "spot", count: 2 }] })
    await settle(spec(6, spot(6)))
    sim.update({ stock: [] })
    expect(await settle(spec(6, spot(6)))).toMatchObject({ shortfall: 0, isQuiet: true })
    expect(seen.leastLeft).toBe(6)
    expect(live().map(({ market }) => market)).toEqual(Array(9).fill("spot"))
  })

  it("is added to a running fleet, and taken off it", async () => {
    const { spec, settle, kit, perZone } = survivingAccount(style, mode)
    await settle(spec(6, { survive: undefined, distribution: { shape: "any-single-zone" } }))
    const plan = await kit.plan(spec(6))
    const report = await kit.apply(plan)
    expect([plan.removes.machines, report.removed.length]).toEqual([3, 3])
    expect(perZone()).toEqual([3, 3, 3])
    await settle(spec(6, { survive: undefined }))
    expect(perZone()).toEqual([2, 2, 2])
  })

  it("keeps the cover around a busy machine", async () => {
    const { kit, spec, settle, live, perZone } = survivingAccount(style, mode)
    await settle(spec(8))
    const busy = live()
      .filter(({ zone }) => zone === "zone-a")
      .slice(1)
      .map(({ id }) => id)
    const report = await kit.apply(spec(2), { drain: ({ id }) => !busy.includes(id) })
    expect(report.survival).toMatchObject({ left: 2 })
    expect(report.nodes.map(({ id }) => id)).toEqual(expect.arrayContaining(busy))
    expect([perZone()[0], live().length]).toEqual([3, 5])
  })
})

describe.each(STYLES)("survive, on a %s cloud", (style) => {
  const account = (scenario = {}) => survivingAccount(style, "instant", scenario)

  it("shows the cover and its price in a plan that can be saved", async () => {
    const { kit, spec } = account()
    const plan = await kit.plan(spec(10))
    expect(plan.survival).toEqual({
      loss: "zone",
      worst: "zone-a",
      left: 10,
      shortfall: 0,
      coverUnits: 5,
      coverHourlyUsd: 0.5,
    })
    expect(formatPlan(plan)).toContain("The cover is 5 machines, and adds $0.50 an hour")
    expect(decodePlan(JSON.parse(JSON.stringify(plan)))).toEqual(plan)
    await kit.apply(plan)
    expect(await kit.plan(spec(10))).toMatchObject({
      steps: [],
      warnings: [],
      replaceable: [],
      survival: plan.survival,
    })
  })

  it("lets a saved plan cover a zone that has run dry since", async () => {
    const { kit, spec, sim, perZone } = account()
    const plan = await kit.plan(spec(10))
    sim.update({ stock: [{ zone: "zone-a", count: 0 }] })
    expect((await kit.apply(plan)).shortfall).toBe(0)
    expect(perZone()).toEqual([0, 10, 10])
  })

  it("gives each key a cover of its own", async () => {
    const { kit, spec, live } = account()
    for (const key of ["a", "b", "a"]) {
      const { nodes, survival } = await kit.acquire(spec(4), key)
      expect([nodes.length, leftAfter("zone", nodes), survival?.left]).toEqual([6, 4, 4])
    }
    expect(live()).toHaveLength(12)
  })

  it("adds nothing to an atomic fleet whose cover cannot be had", async () => {
    const { kit, spec, live } = account({ stock: ["zone-b", "zone-c"].map((zone) => ({ zone, count: 1 })) })
    expect((await kit.apply(spec(6, { atomic: true }))).shortfall).toBe(6)
    expect(live()).toEqual([])
  })

  it("refuses limits that cannot hold the cover, and buys fewer, dearer machines where they can", async () => {
    const { kit, spec, writes } = account()
    for (const limits of [{ maxNodes: 14 }, { maxHourlyUsd: 1.4 }])
      await expect(kit.apply(spec(10, { limits }))).rejects.toMatchObject({ tag: "LimitExceeded" })
    expect(writes()).toBe(0)

    const pools = spec(9, { ...spot(9), survive: "pool", machines: [{ type: "m1.small" }, { type: "m1.large" }] })
    const count = async (wanted: FleetSpec) =>
      (await kit.plan(wanted)).machines.reduce((sum, { added }) => sum + added, 0)
    expect([await count(pools), await count({ ...pools, limits: { maxNodes: 11 } })]).toEqual([14, 11])
  })

  it("stops at a limit that other keys use up, with as much surviving as fits", async () => {
    const { kit, spec } = account()
    await kit.acquire(spec(3, { survive: undefined }), "job")
    const report = await kit.apply(spec(6, { limits: { maxNodes: 9 } }))
    expect(report.nodes).toHaveLength(9)
    expect(report).toMatchObject({ shortfall: 2, survival: { left: 4 } })
  })

  it("takes reserved machines first", async () => {
    const { kit, spec } = account({ reservations: [{ type: "m1.small", zone: "zone-b", count: 2 }] })
    const { nodes } = await kit.apply(spec(6, { reservations: "use-first" }))
    expect([nodes.length, nodes.filter(({ reservation }) => reservation).length]).toEqual([9, 2])
  })

  it("keeps to one type under sameType, and to one zone where only pools are lost", async () => {
    const { kit, spec } = account()
    const machines = ["m1.small", "m2.small", "m1.large"]
    const same = await kit.acquire(spec(1, { capacity: { total: 20, unit: "vcpu" }, machines, sameType: true }), "same")
    expect([new Set(same.nodes.map(({ type }) => type)).size, same.shortfall]).toEqual([1, 0])
    const distribution = { shape: "any-single-zone" } as const
    const { nodes } = await kit.apply(spec(4, { ...spot(4), survive: "pool", machines, distribution }))
    const own = nodes.filter(({ market }) => market === "spot")
    expect([new Set(own.map(({ zone }) => zone)).size, leftAfter("pool", own)]).toEqual([1, 4])
  })

  it.each<[Partial<FleetSpec>, string]>([
    [{ distribution: { zones: ["zone-a"] } }, "the fleet can launch only in zone-a"],
    [{ distribution: { excludeZones: ["zone-a", "zone-b"] } }, "the fleet can launch only in zone-c"],
    [{ distribution: { shape: "any-single-zone" } }, "the shape keeps to one zone"],
    [{ placement: { strategy: "cluster" } }, "a cluster placement group lies in one zone"],
    [{ ...spot(4), survive: "pool", distribution: { zones: ["zone-a"] } }, "only one spot pool"],
    [{ ...spot(4), survive: "pool", distribution: { shape: "any-single-zone" } }, "only one spot pool in one zone"],
    [{ survive: "region" as never }, "expected zone or pool"],
  ])("refuses %j, with the reason", async (more, reason) => {
    const { kit, spec, writes } = account()
    await expect(kit.apply(spec(4, more))).rejects.toMatchObject({
      tag: "InvalidSpec",
      problems: [{ field: "survive", message: expect.stringContaining(reason) }],
    })
    expect(writes()).toBe(0)
  })

  it("says that a fleet with no spot has no pool to lose", async () => {
    const { kit, spec, perZone } = account()
    const { warnings } = await kit.apply(spec(6, { survive: "pool" }))
    expect(warnings).toEqual(['survive: "pool" changes nothing, because the spec asks for no spot.'])
    expect(perZone()).toEqual([2, 2, 2])
  })
})

it("refuses a native shape, which leaves the zones to the cloud", async () => {
  const { kit, spec } = survivingAccount("counted", "maintain")
  await expect(kit.plan(spec(4, { distribution: { shape: { native: "ANY" } } }))).rejects.toThrow(
    "leaves the zones to the cloud",
  )
})

it("warns of an older group that would refill from any zone, and replaces it when allowed", async () => {
  const { kit, spec, settle, perZone } = survivingAccount("weighted", "maintain")
  await settle(spec(4, { survive: undefined, distribution: { shape: "any" } }))
  expect((await settle(spec(4))).warnings.join()).toContain("in whichever zone it picks, which survive cannot count on")
  expect(await kit.apply(spec(4), { allowReplace: true })).toMatchObject({ warnings: [], survival: { left: 4 } })
  expect(perZone()).toEqual([2, 2, 2])
})
