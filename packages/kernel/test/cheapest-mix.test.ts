import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { loadCatalog } from "../../../bench/support/catalog.ts"
import { costByTable, loadHighs } from "../../../bench/support/mix-peers.ts"
import { offeringsOf } from "../../../bench/support/mix-problems.ts"
import { seededRandom } from "../../../bench/support/random.ts"
import { hasShared } from "../../../test/support/shared.ts"
import { cheapestMix, type Mix, MixTooHardError, type Offering } from "../src/index.ts"
import { solve } from "../src/mix/solve.ts"

const RUNS = { seed: 1, numRuns: 1000 }

const sum = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0)
const proportional = (rate: number, ...weights: number[]): Offering[] =>
  weights.map((weight) => ({ weight, price: Number((weight * rate).toFixed(6)) }))

/** Every mix that reaches the target and stops there, as [cost, capacity, machines]. */
function* everyMix(offerings: readonly Offering[], target: number): Generator<[number, number, number]> {
  if (target <= 0) return yield [0, 0, 0]
  if (offerings.length === 0) return
  const { weight, price, max = Infinity } = offerings[0]!
  for (let count = 0; count <= Math.min(max, Math.ceil(target / weight)); count++) {
    for (const [cost, capacity, machines] of everyMix(offerings.slice(1), target - count * weight)) {
      yield [cost + count * price, capacity + count * weight, machines + count]
    }
  }
}

const bruteForce = (offerings: readonly Offering[], target: number): number[] | undefined =>
  [...everyMix(offerings, target)].sort((a, b) => a[0] - b[0] || a[1] - b[1] || a[2] - b[2])[0]

/** Checks what holds of any answer: whole counts within caps, true totals, and nothing to spare. */
function expectSound(offerings: readonly Offering[], target: number, { counts, capacity, cost }: Mix): void {
  expect(counts).toHaveLength(offerings.length)
  expect(counts.every((n, i) => Number.isInteger(n) && n >= 0 && n <= (offerings[i]!.max ?? Infinity))).toBe(true)
  expect(capacity).toBeCloseTo(sum(counts.map((n, i) => n * offerings[i]!.weight)), 5)
  expect(cost).toBeCloseTo(sum(counts.map((n, i) => n * offerings[i]!.price)), 5)
  if (capacity < target) expect(counts).toEqual(offerings.map(({ max }) => max))
  else expect(offerings.filter(({ weight }, i) => counts[i]! > 0 && capacity - weight > target - 1e-9)).toEqual([])
}

const caps = (most: number) => fc.option(fc.nat(most), { nil: undefined, freq: 3 })
const small = fc.array(fc.record({ weight: fc.integer({ min: 1, max: 12 }), price: fc.nat(12), max: caps(4) }), {
  maxLength: 5,
})

describe("cheapestMix", { timeout: 60_000 }, () => {
  it("matches brute force on cost, then overshoot, then machines, in any unit", () => {
    fc.assert(
      fc.property(small, fc.nat(24), fc.constantFrom(1, 10, 3, 8, 7, 1000), (whole, target, divisor) => {
        const offerings = whole.map(({ weight, price, max }) => ({ weight: weight / divisor, price: price * 0.1, max }))
        const mix = cheapestMix(offerings, target / divisor)
        expectSound(offerings, target / divisor, mix)
        const found = [Math.round(mix.cost * 10), Math.round(mix.capacity * divisor), sum(mix.counts)]
        expect(mix.capacity < target / divisor ? undefined : found).toEqual(bruteForce(whole, target))
      }),
      RUNS,
    )
  })

  it("matches brute force on weights with no common measure", () => {
    fc.assert(
      fc.property(small, fc.nat(30), (whole, target) => {
        const offerings = whole.map((each, i) => ({ ...each, weight: each.weight * Math.log(3 + i) }))
        const mix = cheapestMix(offerings, target)
        expectSound(offerings, target, mix)
        expect(mix.capacity < target ? undefined : mix.cost).toBe(bruteForce(offerings, target)?.[0])
      }),
      RUNS,
    )
  })

  it("matches a table on many offerings whose unit prices are equal or close", () => {
    const shape = fc.record({ size: fc.integer({ min: 1, max: 60 }), noise: fc.nat(3), max: caps(40) })
    const shapes = fc.array(shape, { minLength: 1, maxLength: 40, size: "max" })
    const [step, spread, fee] = [fc.constantFrom(1, 2, 6), fc.constantFrom(0, 1, 30), fc.constantFrom(0, 0, 5, -5)]
    fc.assert(
      fc.property(shapes, fc.nat(3000), step, spread, fee, (list, target, step, spread, fee) => {
        const offerings = list.map(({ size, noise, max }) => {
          const weight = noise === 3 ? size : size * step
          return { weight, price: weight * 100 + noise * spread + fee, max }
        })
        const mix = cheapestMix(offerings, target)
        expectSound(offerings, target, mix)
        expect(mix.capacity < target ? Infinity : mix.cost).toBe(costByTable(offerings, target))
      }),
      RUNS,
    )
  })

  it.each<[string, Offering[], number, number[]]>([
    ["nothing on offer", [], 5, []],
    ["a target of zero", [{ weight: 1, price: 0 }], 0, [0]],
    ["tenths", [{ weight: 0.1, price: 1 }], 0.3, [3]],
    ["a target with rounding noise", [{ weight: 0.1, price: 1 }], 0.1 + 0.2, [3]],
    ["a target just past a whole machine", [{ weight: 1, price: 1 }], 3.000001, [4]],
    ["thirds at a huge target", [{ weight: 1 / 3, price: 1 }], 1e12, [3e12]],
    ["the largest target", [{ weight: 2, price: 1 }], Number.MAX_SAFE_INTEGER, [2 ** 52]],
    ["a tiny price", [{ weight: 3, price: 5e-324 }], 7, [3]],
    [
      "a machine that dwarfs the target",
      [
        { weight: 2 ** 52, price: 1 },
        { weight: Math.PI, price: 2 },
      ],
      0.01,
      [1, 0],
    ],
    ["a tiny target", [{ weight: 15.25, price: 1 }], 5e-324, [1]],
    ["few large machines at one unit price", proportional(0.048, 2, 64, 96), 960, [0, 0, 10]],
    ["fewer machines than the greedy fill", proportional(0.048, 2, 64, 96), 150, [11, 2, 0]],
    ["the earlier of equal offerings", proportional(0.048, 4, 4, 4), 20, [5, 0, 0]],
    ["an odd target of a billion", proportional(0.048, 2, 96), 1e9 + 1, [33, 10_416_666]],
  ])("handles %s", (_, offerings, target, counts) => {
    expect(cheapestMix(offerings, target).counts).toEqual(counts)
  })

  it("never reports a reached target as short", () => {
    expect(cheapestMix([{ weight: 0.1, price: 1 }], 0.3).capacity).toBe(0.3)
    expect(cheapestMix([{ weight: 0.1, price: 1 }], 0.1 + 0.2).capacity).toBe(0.1 + 0.2)
  })

  it.each<[string, unknown, unknown]>([
    ["target", [], -1],
    ["target", [], NaN],
    ["target", [], Infinity],
    ["target", [], "3"],
    ["offerings", undefined, 1],
    ["offerings[0]", [null], 1],
    ["offerings[0].weight", [{ weight: 0, price: 1 }], 1],
    ["offerings[0].weight", [{ weight: "2", price: 1 }], 1],
    ["offerings[0].weight", [{ weight: 1e-9, price: 1 }], 1e9],
    ["offerings[0].price", [{ weight: 1, price: -1 }], 1],
    ["offerings[0].price", [{ weight: 1 }], 0],
    ["offerings[0].max", [{ weight: 1, price: 1, max: 1.5 }], 1],
    ["offerings[0].max", [{ weight: 1, price: 1, max: null }], 1],
  ])("refuses a bad %s (%j, %j)", (field, offerings, target) => {
    const run = () => cheapestMix(offerings as Offering[], target as number)
    expect(run).toThrow(RangeError)
    expect(run).toThrow(`${field} must be`)
  })

  it("gives up on a hard input, with a near-optimal mix", () => {
    const random = seededRandom(1)
    const offerings = Array.from({ length: 200 }, () => 1 + random()).map((w) => ({ weight: w, price: w, max: 1 }))
    expect.hasAssertions()
    try {
      cheapestMix(offerings, 150)
    } catch (error) {
      if (!(error instanceof MixTooHardError)) throw error
      expectSound(offerings, 150, error.best)
      expect(error.best.capacity).toBeGreaterThanOrEqual(150)
      expect(error.best.cost).toBeLessThan(150.001)
    }
  })

  it("is sound, and within a machine of the optimum, wherever the budget runs out", () => {
    fc.assert(
      fc.property(small, fc.nat(24), fc.nat(10), (offerings, target, budget) => {
        const { mix, optimal } = solve(offerings, target, budget)
        expectSound(offerings, target, mix)
        const slack = optimal ? 0 : Math.max(...offerings.map(({ price }) => price))
        expect(mix.cost).toBeLessThanOrEqual(cheapestMix(offerings, target).cost + slack)
      }),
      RUNS,
    )
  })
})

describe.skipIf(!hasShared)("cheapestMix on the real catalog", { timeout: 60_000 }, () => {
  it.each([
    ["onDemandPrice", "vcpu", 2881, 145],
    ["spotPrice", "vcpu", 100_003, 5000],
    ["onDemandPrice", "memoryMiB", 10_000_019, undefined],
    ["spotPrice", "memoryMiB", 10_000_019, 500_000],
  ] as const)("matches highs by %s and %s", async (price, unit, target, poolCap) => {
    const weightOf = (type: Record<typeof unit, number>): number => type[unit]
    const offerings = offeringsOf(loadCatalog().machineTypes, { size: 500, price, poolCap, weightOf })
    const highs = await loadHighs()
    expect(cheapestMix(offerings, target).cost).toBeCloseTo(highs(offerings, target, 50_000)!, 7)
  })
})
