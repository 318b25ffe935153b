import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { seededRandom } from "../../../bench/support/random.ts"
import { cheapestMix, type Offering } from "../src/index.ts"
import { keepEvenly, spreadOverZones, type ZoneSupply } from "../src/internal.ts"

const RUNS = { seed: 1, numRuns: 1000 }
const NOISE = 1e-9

const sum = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0)
const range = (values: readonly number[]): number => Math.max(...values) - Math.min(...values)
const alike = (count: number, offerings: readonly Offering[]): ZoneSupply[] =>
  Array.from({ length: count }, () => ({ held: 0, offerings }))
const unranked = (weights: readonly number[], held = 0) => ({
  held,
  machines: weights.map((weight) => ({ weight, rank: 0 })),
})

/** The weight of each machine added, by zone. */
const weightsOf = (zones: readonly ZoneSupply[], counts: readonly number[][]): number[][] =>
  zones.map(({ offerings }, z) => offerings.flatMap(({ weight }, i) => Array<number>(counts[z]![i]!).fill(weight)))

function keptOf(zones: readonly (readonly number[])[], amount: number): number[][] {
  const keep = keepEvenly(
    zones.map((weights) => unranked(weights)),
    amount,
  )
  return zones.map((weights, z) => weights.filter((_, i) => keep[z]![i]))
}

/** The weights that a zone could take, heaviest first, as far as `amount` could need them. */
const stockOf = ({ offerings, maxMachines }: ZoneSupply, amount: number): number[] =>
  offerings
    .flatMap(({ weight, max }) => Array<number>(max ?? Math.ceil(amount / weight) + 1).fill(weight))
    .sort((a, b) => b - a)
    .slice(0, maxMachines)

const weight = fc.constantFrom(0.1, 1 / 3, 1, 2, 3, 4, Math.PI, 8, 15.25, 64, 96)
const limit = (most: number) => fc.option(fc.nat(most), { nil: undefined, freq: 2 })
const amount = fc.nat(2000).map((tenths) => tenths / 10)
const uncapped = fc.array(fc.record({ weight, price: fc.nat(40) }), { minLength: 1, maxLength: 5 })
const capped = fc.array(fc.record({ weight, price: fc.nat(40), max: limit(6) }), { maxLength: 6 })
const anyZones = fc.array(fc.record({ held: fc.nat(60), offerings: capped, maxMachines: limit(8) }), { maxLength: 5 })

describe("spreadOverZones", { timeout: 60_000 }, () => {
  it("costs what cheapestMix does when zones are alike", () => {
    fc.assert(
      fc.property(uncapped, fc.integer({ min: 1, max: 6 }), amount, (offerings, zones, units) => {
        expect(spreadOverZones(alike(zones, offerings), units).cost).toBe(cheapestMix(offerings, units).cost)
      }),
      RUNS,
    )
  })

  it("costs what cheapestMix does in one zone with caps", () => {
    fc.assert(
      fc.property(capped, amount, (offerings, units) => {
        expect(spreadOverZones(alike(1, offerings), units).cost).toBe(cheapestMix(offerings, units).cost)
      }),
      RUNS,
    )
  })

  it("respects every limit, and falls short only when it must", () => {
    fc.assert(
      fc.property(anyZones, amount, (zones, units) => {
        const { counts, capacity, cost } = spreadOverZones(zones, units)
        const added = weightsOf(zones, counts)
        zones.forEach(({ offerings, maxMachines = Infinity }, z) => {
          expect(added[z]!.length).toBeLessThanOrEqual(maxMachines)
          expect(offerings.filter(({ max = Infinity }, i) => counts[z]![i]! > max)).toEqual([])
        })
        expect(capacity).toBeCloseTo(sum(added.flat()), 8)
        expect(cost).toBe(sum(zones.flatMap(({ offerings }, z) => offerings.map((o, i) => o.price * counts[z]![i]!))))
        const most = sum(zones.flatMap((zone) => stockOf(zone, units)))
        expect(capacity).toBeGreaterThanOrEqual(Math.min(units, most - NOISE))
        expect(capacity - units).toBeLessThan(Math.max(NOISE, ...added.flat()))
      }),
      RUNS,
    )
  })

  it("never leaves a zone that has room more than a machine behind one that grew", () => {
    fc.assert(
      fc.property(anyZones, amount, (zones, units) => {
        const { counts } = spreadOverZones(zones, units)
        const added = weightsOf(zones, counts)
        const totals = zones.map(({ held }, z) => held + sum(added[z]!))
        const hasRoom = zones.map(({ offerings, maxMachines = Infinity }, z) => {
          return added[z]!.length < maxMachines && offerings.some(({ max = Infinity }, i) => counts[z]![i]! < max)
        })
        const lightest = Math.min(...totals.filter((_, z) => hasRoom[z]))
        const beforeLast = added.flatMap((weights, z) => (weights.length ? [totals[z]! - Math.max(...weights)] : []))
        expect(Math.max(0, ...beforeLast)).toBeLessThanOrEqual(lightest + NOISE)
      }),
      RUNS,
    )
  })

  it("solves the market once, not each zone apart", () => {
    const spread = spreadOverZones(alike(5, [{ weight: 96, price: 4 }]), 100)
    expect(spread).toEqual({ counts: [[1], [1], [0], [0], [0]], capacity: 192, cost: 8, optimal: true })
  })

  it("breaks ties by the cheaper zone, then by order, and fills a weight with a zone's cheapest offering", () => {
    const zones = [[3], [5, 2, 2], [3]].map((prices) => ({
      held: 0,
      offerings: prices.map((price) => ({ weight: 4, price })),
    }))
    expect(spreadOverZones(zones, 8).counts).toEqual([[1], [0, 1, 0], [0]])
  })

  it("solves again for a zone that lacks the dealt weight", () => {
    const zones = [...alike(2, [{ weight: 32, price: 30 }]), ...alike(1, [{ weight: 2, price: 2 }]), ...alike(1, [])]
    expect(spreadOverZones(zones, 192).counts).toEqual([[2], [2], [32], []])
  })

  it("does not follow a used-up pool with a dear one of the same weight", () => {
    const others = [
      { weight: 4, price: 100 },
      { weight: 2, price: 1 },
    ]
    const zones = [1, undefined].map((max) => ({ held: 0, offerings: [{ weight: 4, price: 1, max }, ...others] }))
    expect(spreadOverZones(zones, 24).counts).toEqual([
      [1, 0, 4],
      [3, 0, 0],
    ])
  })

  it("uses machines no heavier than maxMachines calls for", () => {
    const offerings = [
      { weight: 2, price: 1 },
      { weight: 16, price: 10 },
      { weight: 96, price: 200 },
    ]
    const zones = alike(2, offerings).map((zone) => ({ ...zone, maxMachines: 7 }))
    expect(spreadOverZones(zones, 224).counts).toEqual([
      [0, 7, 0],
      [0, 7, 0],
    ])
  })

  it("keeps as many cheap small machines as maxMachines leaves room for", () => {
    const offerings = [
      { weight: 2, price: 1 },
      { weight: 10, price: 50 },
    ]
    expect(spreadOverZones([{ held: 0, offerings, maxMachines: 100 }], 600).counts).toEqual([[50, 50]])
  })

  it("deals a near-optimal mix when the best is too hard to prove", () => {
    const random = seededRandom(1)
    const offerings = Array.from({ length: 200 }, () => 1 + random()).map((w) => ({ weight: w, price: w, max: 1 }))
    const { optimal, capacity } = spreadOverZones(alike(2, offerings), 150)
    expect(optimal).toBe(false)
    expect(capacity).toBeGreaterThanOrEqual(150)
    expect(capacity).toBeLessThan(152)
  })

  it.each<[string, object, number]>([
    ["amount", {}, -1],
    ["amount", { offerings: [{ weight: 1, price: 1 }] }, 1e15],
    ["zones[0].held", { held: NaN }, 1],
    ["zones[0].maxMachines", { maxMachines: 0.5 }, 1],
    ["zones[0].offerings[0].price", { offerings: [{ weight: 1, price: -1 }] }, 1],
  ])("refuses a bad %s", (field, zone, units) => {
    expect(() => spreadOverZones([{ held: 0, offerings: [], ...zone }], units)).toThrow(`${field} must be`)
  })
})

describe("keepEvenly", { timeout: 60_000 }, () => {
  it.each([
    [[96, 4, 4], 8, [4, 4]],
    [[96, 64, 64, 4], 100, [96, 4]],
    [[96, 16, 4], 8, [16]],
    [[4, 4, 8], 8, [8]],
    [[0.1, 0.1, 0.1, 0.1], 0.3, [0.1, 0.1, 0.1]],
    [[4, 4], 9, [4, 4]],
    [[4, 4], 0, []],
  ])("of %j keeps %d as %j", (weights, units, kept) => {
    expect(keptOf([weights], units)).toEqual([kept])
  })

  it("keeps better ranks first, then earlier machines", () => {
    const machines = [2, 0, 1, 1].map((rank) => ({ weight: 4, rank }))
    expect(keepEvenly([{ held: 0, machines }], 8)).toEqual([[false, true, true, false]])
    const zones = [1, 0, 0].map((rank) => ({ held: 0, machines: [{ weight: 4, rank }] }))
    expect(keepEvenly(zones, 4)).toEqual([[false], [true], [false]])
  })

  it("does not trade a better rank for a closer fit", () => {
    const machines = [8, 4].map((units, rank) => ({ weight: units, rank }))
    expect(keepEvenly([{ held: 0, machines }], 4)).toEqual([[true, false]])
  })

  it("counts what a zone holds anyway toward its total, but not toward the amount", () => {
    expect(keepEvenly([unranked([4, 4], 8), unranked([4, 4])], 8)).toEqual([
      [false, false],
      [true, true],
    ])
  })

  it("keeps enough, evenly, and nothing that it could drop", () => {
    const machines = fc.array(fc.record({ weight, rank: fc.nat(2) }), { maxLength: 12 })
    fc.assert(
      fc.property(fc.array(machines, { minLength: 1, maxLength: 4 }), amount, (lists, units) => {
        const keep = keepEvenly(
          lists.map((list) => ({ held: 0, machines: list })),
          units,
        )
        const kept = lists.map((list, z) => list.filter((_, i) => keep[z]![i]).map((machine) => machine.weight))
        const totals = kept.map(sum)
        const heaviest = Math.max(NOISE, ...kept.flat())
        const all = sum(lists.flat().map((machine) => machine.weight))
        expect(sum(totals)).toBeGreaterThan(Math.min(units, all) - NOISE)
        expect(sum(totals) - units).toBeLessThan(heaviest)
        const floor = Math.max(...totals) - heaviest
        expect(totals.filter((total, z) => keep[z]!.includes(false) && total < floor - NOISE)).toEqual([])
        const spare = (z: number): number => Math.min(sum(totals) - units, totals[z]! - floor)
        expect(kept.flatMap((weights, z) => weights.filter((each) => each < spare(z) - NOISE))).toEqual([])
      }),
      RUNS,
    )
  })

  it.each<[string, object]>([
    ["zones[0].held", { held: -1 }],
    ["zones[0].machines", { machines: undefined }],
    ["zones[0].machines[0].weight", { machines: [{ weight: 0, rank: 0 }] }],
    ["zones[0].machines[0].rank", { machines: [{ weight: 1, rank: NaN }] }],
  ])("refuses a bad %s", (field, zone) => {
    expect(() => keepEvenly([{ held: 0, machines: [], ...zone }], 1)).toThrow(`${field} must be`)
  })
})

describe("growing and shrinking in turn", { timeout: 60_000 }, () => {
  it("keeps zones within the heaviest machine in use", () => {
    const markets = fc.array(uncapped, { minLength: 2, maxLength: 4 })
    fc.assert(
      fc.property(markets, fc.array(amount, { minLength: 2, maxLength: 8 }), (offerings, targets) => {
        let fleet: number[][] = offerings.map(() => [])
        for (const target of targets) {
          const lacking = target - sum(fleet.flat())
          if (lacking > NOISE) {
            const zones = fleet.map((weights, z) => ({ held: sum(weights), offerings: offerings[z]! }))
            const added = weightsOf(zones, spreadOverZones(zones, lacking).counts)
            fleet = fleet.map((weights, z) => [...weights, ...added[z]!])
          } else fleet = keptOf(fleet, target)
          const heaviest = Math.max(0, ...fleet.flat())
          expect(sum(fleet.flat())).toBeGreaterThan(target - NOISE)
          expect(sum(fleet.flat()) - target).toBeLessThan(heaviest + NOISE)
          expect(range(fleet.map(sum))).toBeLessThan(heaviest + NOISE)
        }
      }),
      RUNS,
    )
  })
})
