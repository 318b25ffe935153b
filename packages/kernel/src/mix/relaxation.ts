import type { Offering } from "./offering.ts"

/** Unit prices this close, relatively, are equal: 4.608 / 96 and 0.096 / 2 differ in their last bit. */
const PRICE_NOISE = 1e-14
/** Below this, division loses digits, so the relative bound does not hold. */
const UNDERFLOW = 1e-300

/** Interchangeable offerings: the same weight at the same price. */
export interface Lot {
  readonly weight: number
  /** A machine's price, less its weight at the marginal rate. Negative for a bargain. */
  readonly premium: number
  /** Indexes of its offerings, ascending. */
  readonly members: number[]
  /** Machines in the base. */
  taken: number
  /** Machines that could be added to the base. */
  spare: number
}

/** The greedy mix, stopped one machine short of the need, and what could be changed in it. */
export interface Relaxation {
  readonly need: number
  /** Machines of each offering. */
  readonly base: number[]
  /** What the base lacks: more than 0, and at most `marginalWeight`. */
  readonly deficit: number
  /** The weight of the machine at which the greedy mix stopped. */
  readonly marginalWeight: number
  /** That machine's unit price. */
  readonly rate: number
  /** Costs that differ by no more than this are equal. */
  readonly tolerance: number
  /** The only lots in which a cheapest mix can differ from the base, smallest absolute premium first. */
  readonly lots: readonly Lot[]
}

/** The most machines of an offering that could be of use. */
export const usable = ({ weight, max }: Offering, need: number): number =>
  Math.min(max ?? Infinity, Math.ceil(need / weight))

/** The unit price at which buying cheapest first reaches the need. A weighted quickselect, so nothing is sorted. */
function marginalRate(offerings: readonly Offering[], need: number): number {
  let ceiling = Infinity
  let pool: Offering[] = []
  for (const offering of offerings) {
    const { weight, price, max = Infinity } = offering
    if (max === 0 || price / weight >= ceiling) continue
    if (max * weight >= need) ceiling = price / weight
    pool.push(offering)
  }
  for (let rest = need, seed = 1; ; seed = (seed * 48271) % 0x7fffffff) {
    const pivot = pool[seed % pool.length]!
    const rate = pivot.price / pivot.weight
    const cheaper: Offering[] = []
    const dearer: Offering[] = []
    let below = 0
    let level = 0
    for (const offering of pool) {
      const { weight, price, max = Infinity } = offering
      if (price / weight > rate) dearer.push(offering)
      else if (price / weight === rate) level += weight * max
      else {
        below += weight * max
        cheaper.push(offering)
      }
    }
    if (below >= rest) pool = cheaper
    else if (below + level >= rest || dearer.length === 0) return rate
    else {
      rest -= below + level
      pool = dearer
    }
  }
}

function premiumOf({ weight, price }: Offering, rate: number): number {
  const premium = price - weight * rate
  return Math.abs(premium) <= price * PRICE_NOISE + UNDERFLOW ? 0 : premium
}

type Greedy = Omit<Relaxation, "lots">

/** Takes every bargain, then machines at the marginal rate, heaviest first so that they are few. */
function buyGreedily(offerings: readonly Offering[], need: number): Greedy {
  const rate = marginalRate(offerings, need)
  const base = offerings.map(() => 0)
  const marginal: number[] = []
  let rest = need
  for (let index = 0; index < offerings.length; index++) {
    const offering = offerings[index]!
    const premium = premiumOf(offering, rate)
    if (premium > 0 || offering.max === 0) continue
    if (premium === 0) marginal.push(index)
    else rest -= offering.weight * (base[index] = usable(offering, need))
  }
  marginal.sort((a, b) => offerings[b]!.weight - offerings[a]!.weight)
  let marginalWeight = 0
  for (const index of marginal) {
    const offering = offerings[index]!
    const count = Math.max(1, usable(offering, rest))
    const isLast = count * offering.weight >= rest || index === marginal.at(-1)
    marginalWeight = offering.weight
    rest -= offering.weight * (base[index] = isLast ? count - 1 : count)
    if (isLast) break
  }
  const tolerance = 1e-11 * rate * Math.min(marginalWeight, need)
  return { need, base, deficit: Math.min(rest, marginalWeight), marginalWeight, rate, tolerance }
}

/** What finishing the base with a single offering costs, at best, above the fractional optimum. */
function firstGap(offerings: readonly Offering[], { need, base, deficit, rate }: Greedy): number {
  let gap = Infinity
  for (let index = 0; index < offerings.length; index++) {
    const offering = offerings[index]!
    const premium = premiumOf(offering, rate)
    if (premium < 0 || premium >= gap) continue
    const count = Math.ceil(deficit / offering.weight)
    if (base[index]! + count > usable(offering, need)) continue
    gap = Math.min(gap, count * premium + rate * (count * offering.weight - deficit))
  }
  return gap
}

/** The offerings whose premium alone does not rule them out, each as a lot of its own. */
function shortlist(offerings: readonly Offering[], greedy: Greedy): Lot[] {
  const gap = firstGap(offerings, greedy) + greedy.tolerance
  const lots: Lot[] = []
  for (let index = 0; index < offerings.length; index++) {
    const offering = offerings[index]!
    const premium = premiumOf(offering, greedy.rate)
    if (Math.abs(premium) > gap || offering.max === 0) continue
    const taken = greedy.base[index]!
    const spare = usable(offering, greedy.need) - taken
    lots.push({ weight: offering.weight, premium, members: [index], taken, spare })
  }
  return lots
}

function mergeEqual(lots: Lot[]): Lot[] {
  lots.sort((a, b) => Math.abs(a.premium) - Math.abs(b.premium) || b.weight - a.weight || a.premium - b.premium)
  const merged: Lot[] = []
  let last: Lot | undefined
  for (const lot of lots) {
    if (last?.weight === lot.weight && last.premium === lot.premium) {
      last.members.push(lot.members[0]!)
      last.taken += lot.taken
      last.spare += lot.spare
    } else merged.push((last = lot))
  }
  return merged
}

/** Solves the problem as if machines could be cut. The offerings must be able to reach the need. */
export function relax(offerings: readonly Offering[], need: number): Relaxation {
  const greedy = buyGreedily(offerings, need)
  const { base, deficit, marginalWeight, rate, tolerance } = greedy
  return { need, base, deficit, marginalWeight, rate, tolerance, lots: mergeEqual(shortlist(offerings, greedy)) }
}
