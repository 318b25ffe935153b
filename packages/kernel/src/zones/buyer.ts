import type { Mix, Offering } from "../mix/offering.ts"
import { mixOf, solve, WORK_BUDGET } from "../mix/solve.ts"
import type { Pool, ZoneStock } from "./zone-stock.ts"

/** Machines of one weight, waiting to be dealt. */
export interface Batch {
  readonly weight: number
  count: number
  /** For each zone that stocks the weight, the dearest price that the mix reckoned with. */
  readonly priceLimits: Map<ZoneStock, number>
}

/** Machines waiting to be dealt. The heaviest, which go first, are last. */
export type Hand = Batch[]

/** The nth cheapest pool of one weight in every zone, as one offering. */
interface Tier {
  readonly weight: number
  price: number
  max: number
  readonly prices: Map<ZoneStock, number>
}

/** Halvings of the surcharge that makes a mix fit a limit on machines. */
const SURCHARGE_STEPS = 12

const machinesIn = (mix: Mix): number => mix.counts.reduce((sum, count) => sum + count, 0)

/** A dealt weight may land in any zone, so a tier has the zones' mean price. Tiers of a weight are in order. */
function tiersOf(zones: readonly ZoneStock[]): Tier[] {
  const byWeight = new Map<number, Tier[]>()
  for (const zone of zones) {
    for (const [weight, shelf] of zone.shelves) {
      const tiers = byWeight.get(weight) ?? []
      byWeight.set(weight, tiers)
      shelf.forEach(({ price, max }, depth) => {
        const tier = (tiers[depth] ??= { weight, price, max: 0, prices: new Map() })
        tier.prices.set(zone, price)
        tier.price += (price - tier.price) / tier.prices.size
        tier.max += Math.min(max, zone.slots)
      })
    }
  }
  return [...byWeight.values()].flat()
}

function handOf(tiers: readonly Tier[], counts: readonly number[]): Hand {
  const batches = new Map<number, Batch>()
  tiers.forEach(({ weight, prices }, index) => {
    if (counts[index] === 0) return
    const batch = batches.get(weight) ?? { weight, count: 0, priceLimits: new Map() }
    batches.set(weight, batch)
    batch.count += counts[index]!
    for (const [zone, price] of prices) batch.priceLimits.set(zone, price)
  })
  return [...batches.values()].sort((a, b) => a.weight - b.weight)
}

/** Takes the heaviest machines until the amount or the limit is reached. The offerings are heaviest first. */
function heaviestMix(offerings: readonly Pick<Pool, "weight" | "price" | "max">[], amount: number, slots: number): Mix {
  const counts = offerings.map(({ weight, max }) => {
    const count = Math.max(0, Math.min(max, slots, Math.ceil(amount / weight)))
    amount -= count * weight
    slots -= count
    return count
  })
  return mixOf(offerings, counts)
}

/** Chooses machines for zones. After one problem proves too hard, it spends little on the others. */
export class Buyer {
  optimal = true

  /** The cheapest machines for zones that share them. */
  forMarket(zones: readonly ZoneStock[], amount: number): Hand {
    if (amount <= 0) return []
    const tiers = tiersOf(zones)
    return handOf(tiers, this.#solve(tiers, amount).counts)
  }

  /** The cheapest machines for one zone, or heavier ones if those would be too many for it. */
  forZone(zone: ZoneStock, amount: number): Hand {
    const tiers = tiersOf([zone])
    const cheapest = this.#solve(tiers, amount)
    const mix = machinesIn(cheapest) <= zone.slots ? cheapest : this.#fit(tiers, amount, zone.slots)
    return handOf(tiers, mix.counts)
  }

  /** A surcharge on every machine favours heavy ones. This looks for the least that makes the mix fit. */
  #fit(tiers: readonly Tier[], amount: number, slots: number): Mix {
    let best = heaviestMix(tiers, amount, slots)
    if (best.capacity < amount) return best
    const dearest = tiers.reduce((most, { price }) => Math.max(most, price), 0) || 1
    let low = -20
    let high = 12
    for (let step = 0; step < SURCHARGE_STEPS; step++) {
      const exponent = (low + high) / 2
      const charged = tiers.map(({ weight, price, max }) => ({ weight, price: price + dearest * 2 ** exponent, max }))
      const mix = mixOf(tiers, solve(charged, amount, WORK_BUDGET / 1000).mix.counts)
      if (machinesIn(mix) > slots) low = exponent
      else {
        high = exponent
        if (mix.cost < best.cost) best = mix
      }
    }
    return best
  }

  #solve(offerings: readonly Offering[], amount: number): Mix {
    const { mix, optimal } = solve(offerings, amount, this.optimal ? WORK_BUDGET : WORK_BUDGET / 1000)
    this.optimal &&= optimal
    return mix
  }
}
