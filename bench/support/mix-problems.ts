import type { Offering } from "../../packages/kernel/src/index.ts"
import type { MachineType } from "./catalog.ts"
import { shuffled } from "./random.ts"

/** Which part of a catalog to buy from. */
export interface Market {
  readonly size: number
  readonly price: "onDemandPrice" | "spotPrice"
  /** Limits each pool to this many units, rounded up to a machine. */
  readonly poolCap?: number | undefined
  readonly weightOf?: (type: MachineType) => number
  readonly seed?: number
}

/**
 * Up to `size` pools, from types drawn at random, weighted by vCPU unless told otherwise. Burstable types are left out:
 * their tiny prices would make every answer the same, and trivial.
 */
export function offeringsOf(types: readonly MachineType[], market: Market): Offering[] {
  const { size, price, poolCap, weightOf = (type) => type.vcpu, seed = 1 } = market
  return shuffled(types, seed)
    .filter((type) => !/^t\d/.test(type.name))
    .flatMap((type) =>
      type.offerings.flatMap(({ [price]: dollars }): Offering[] => {
        if (!dollars) return []
        const weight = weightOf(type)
        return [poolCap ? { weight, price: dollars, max: Math.ceil(poolCap / weight) } : { weight, price: dollars }]
      }),
    )
    .slice(0, size)
}
