// Every shape's promise, checked against the simulator's truth over random catalogs, weights, targets and resizes.
import { type FleetSpec, type Market, readCatalog } from "@fleetkit/core"
import type { SimulatedMachine } from "@fleetkit/testing"
import fc from "fast-check"
import { describe, expect, test } from "vitest"
import { CLOUDS, NAMES, referenceSpec, useAccounts } from "./support/account.ts"
import { memoryAccount, MODES, sketchCatalog, STYLES_AND_MODES } from "./support/memory-account.ts"
import { hasShared, sharedPath } from "./support/shared.ts"

const open = useAccounts()
const SHAPES = ["even", "balanced", "any", "any-single-zone"] as const
const MARKETS = ["on-demand", "spot"] as const
const RUNS = Number(process.env.FLEETKIT_SHAPE_RUNS ?? 25)
const sum = (values: readonly number[]) => values.reduce((a, b) => a + b, 0)

const capacities = fc.array(fc.record({ "on-demand": fc.nat(120), spot: fc.nat(120) }), { minLength: 1, maxLength: 4 })
const regions = fc.record({
  zoneCount: fc.integer({ min: 1, max: 5 }),
  types: fc.array(
    fc.record({
      weight: fc.constantFrom(1, 1.5, 2, 3, 4, 8, 12, 16, 48, 96),
      cents: fc.integer({ min: 3, max: 9 }),
      absentFrom: fc.uniqueArray(fc.nat(4), { maxLength: 2 }),
    }),
    { minLength: 1, maxLength: 4 },
  ),
})

/** What the shape promises of these machines. `weightOf` is the test's own, and not Fleetkit's. */
function expectPromiseKept(
  shape: (typeof SHAPES)[number],
  zones: readonly string[],
  targets: Record<Market, number>,
  machines: readonly SimulatedMachine[],
  weightOf: (machine: SimulatedMachine) => number,
) {
  if (shape === "any-single-zone") expect(new Set(machines.map(({ zone }) => zone)).size).toBeLessThanOrEqual(1)
  for (const market of MARKETS) {
    const mine = machines.filter((machine) => machine.market === market)
    const heaviest = Math.max(0, ...mine.map(weightOf))
    const over = sum(mine.map(weightOf)) - targets[market]
    expect(over, `${market} is short`).toBeGreaterThanOrEqual(0)
    if (mine.length > 0) expect(over, `${market} is a whole machine over`).toBeLessThan(heaviest)
    if (shape !== "even" && shape !== "balanced") continue
    const totals = zones.map((zone) => sum(mine.filter((machine) => machine.zone === zone).map(weightOf)))
    expect(Math.max(...totals) - Math.min(...totals), `${market} is ${totals.join("/")}`).toBeLessThanOrEqual(heaviest)
  }
}

describe.each(STYLES_AND_MODES)("$style, $mode", ({ style, mode }) => {
  test.each(SHAPES)("%s keeps its promise through every resize", async (shape) => {
    const property = fc.asyncProperty(regions, capacities, async ({ zoneCount, types }, steps) => {
      const all = Array.from({ length: zoneCount }, (_, index) => `zone-${index}`)
      const sketches = types.map(({ weight, cents, absentFrom }, index) => ({
        name: `m${index}.large`,
        vcpu: 2,
        weight,
        onDemand: (weight * cents) / 100,
        spot: (weight * (12 - cents)) / 400,
        zones: all.filter((_, zone) => zone === index % zoneCount || !absentFrom.includes(zone)),
      }))
      const zones = all.filter((zone) => sketches.some((type) => type.zones.includes(zone)))
      const weightOf = ({ type }: SimulatedMachine) => sketches.find(({ name }) => name === type)!.weight
      const { kit, live, writes, sim } = memoryAccount(style, sketchCatalog(style, all, sketches))

      for (const targets of steps) {
        const spec: FleetSpec = {
          name: "work",
          mode,
          capacity: { total: targets["on-demand"] + targets.spot, onDemand: targets["on-demand"], spot: targets.spot },
          machines: sketches.map(({ name, weight }) => ({ type: name, weight })),
          distribution: { shape },
        }
        const before = live()
        expect((await kit.apply(spec)).shortfall).toBe(0)
        const after = live()
        expectPromiseKept(shape, zones, targets, after, weightOf)

        // A market only grows or only shrinks: no machine is swapped for another.
        for (const market of MARKETS) {
          const [was, is] = [before, after].map((each) => each.filter((m) => m.market === market).map(({ id }) => id))
          const [fewer, more] = was!.length <= is!.length ? [was!, is!] : [is!, was!]
          expect(more).toEqual(expect.arrayContaining(fewer))
        }
        const settled = writes()
        await kit.apply(spec)
        expect(writes()).toBe(settled)
      }
      await kit.destroy("work")
      expect(sim.truth.leftovers()).toEqual([])
    })
    await fc.assert(property, { seed: 2880, numRuns: RUNS })
  })
})

describe.skipIf(!hasShared).each(CLOUDS)("on the real catalog of %s", (cloud) => {
  test.each(MODES)("the portable pool is even, and stays even as it shrinks and grows (%s)", async (mode) => {
    const catalog = await readCatalog(sharedPath(`data/catalogs/${cloud}-${NAMES[cloud].region}.json`))
    const { kit, live } = open(cloud, {}, { catalog })
    const pool = { ...(await referenceSpec("portable-pool")), mode }
    const { zones } = await kit.plan(pool)
    expect(zones.length).toBeGreaterThanOrEqual(4)
    for (const total of [1000, 500, 1300]) {
      await kit.apply({ ...pool, capacity: { ...pool.capacity, total } })
      expectPromiseKept("even", zones, { "on-demand": 200, spot: total - 200 }, live(), ({ vcpu }) => vcpu)
    }
  })
})
