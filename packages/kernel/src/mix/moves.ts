import { gcd } from "./grid.ts"
import type { Lot, Relaxation } from "./relaxation.ts"

/** Adding machines of one lot to the base or, with a negative count and weight, taking them out. */
export interface Move {
  readonly lot: Lot
  readonly count: number
  readonly weight: number
  /** What the move costs beyond its weight at the marginal rate. Never negative. */
  readonly loss: number
}

/** How far from the base a round of the search looks, in each direction. */
export interface Horizon {
  readonly lots: number
  /** Of any one weight. */
  readonly machines: number
}

const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2

/** The move of `count` machines of a lot. */
export const moveOf = (lot: Lot, count: number): Move => ({
  lot,
  count,
  weight: count * lot.weight,
  loss: Math.abs(count * lot.premium),
})

/**
 * Some cheapest mix is within this many machines of the base. Make its changes one at a time, adding while short and
 * removing otherwise: the surplus stays within the heaviest weight of zero. With more changes than there are such
 * values one repeats, and the changes in between weigh nothing and save nothing, so they can be left out.
 */
function proximity(lots: readonly Lot[]): number {
  let heaviest = 0
  let step = 0
  for (const { weight } of lots) {
    heaviest = Math.max(heaviest, weight)
    step = gcd(step, weight)
  }
  return step > 0 ? (2 * heaviest) / step : Infinity
}

/** Splits a count into powers of two, one or two of each, so that every smaller count is the sum of some of them. */
function pushPowers(moves: Move[], lot: Lot, count: number, sign: number): void {
  for (let size = sign, rest = count; rest > 0; size *= 2) {
    moves.push(moveOf(lot, size))
    if (rest % 2 === 0) moves.push(moveOf(lot, size))
    rest = Math.floor((rest - 1) / 2)
  }
}

/**
 * The lots that can move in one direction, smallest loss first. Those that lose nothing start at the marginal weight
 * and are then scattered, because a horizon full of nearly equal weights could fit few deficits.
 */
function viewOrder(lots: readonly Lot[], sign: number): Lot[] {
  const movable = lots.filter((lot) => (sign > 0 ? lot.spare : lot.taken) > 0)
  const lossless = movable.filter((lot) => lot.premium === 0)
  const scattered = (sign > 0 ? lossless : lossless.toReversed())
    .map((lot, index) => ({ lot, key: (index * GOLDEN_RATIO) % 1 }))
    .sort((a, b) => a.key - b.key)
  return scattered.map(({ lot }) => lot).concat(movable.slice(lossless.length))
}

/**
 * The moves from which any mix that loses at most `gap` can be made, dearest first, then largest first. `complete` is
 * false if the horizon hid some.
 */
export function movesWithin(
  relaxation: Relaxation,
  gap: number,
  horizon: Horizon,
): { readonly moves: Move[]; readonly complete: boolean } {
  const lots = relaxation.lots.filter((lot) => Math.abs(lot.premium) <= gap)
  const farthest = proximity(lots)
  const moves: Move[] = []
  let complete = true
  for (const sign of [1, -1]) {
    // Among machines of one weight the smaller loss always goes first, so they share one allowance.
    const used = new Map<number, { machines: number; loss: number }>()
    // No mix gives up more weight than the additions can put back, however many machines the base holds.
    const reach = sign > 0 ? relaxation.need : moves.reduce((sum, { weight }) => sum + weight, 0)
    let lotsInView = 0
    for (const lot of viewOrder(lots, sign)) {
      const { machines, loss } = used.get(lot.weight) ?? { machines: 0, loss: 0 }
      const each = Math.abs(lot.premium)
      const count = Math.min(
        sign > 0 ? lot.spare : lot.taken,
        Math.min(farthest, Math.ceil(reach / lot.weight)) - machines,
        each > 0 ? Math.floor((gap - loss) / each) : Infinity,
      )
      if (count <= 0) continue
      // A lot that could cover the need alone leaves no use for dearer ones of its weight.
      const isEnough = sign > 0 && (lot.taken + lot.spare) * lot.weight >= relaxation.need
      used.set(lot.weight, { machines: isEnough ? Infinity : machines + count, loss: loss + count * each })
      const inView = lotsInView < horizon.lots ? Math.min(count, horizon.machines - machines) : 0
      if (inView < count) complete = false
      if (inView > 0) lotsInView++
      else if (lotsInView === horizon.lots) break
      pushPowers(moves, lot, inView, sign)
    }
  }
  moves.sort((a, b) => b.loss - a.loss || Math.abs(b.count) - Math.abs(a.count) || b.lot.weight - a.lot.weight)
  return { moves, complete }
}
