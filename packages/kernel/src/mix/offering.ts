/** One kind of machine that can be bought. */
export interface Offering {
  /** Capacity units that one machine gives. May be fractional. */
  readonly weight: number
  /** The price of one machine. May be zero. */
  readonly price: number
  /** The most machines that can be had. Unlimited when absent. */
  readonly max?: number | undefined
}

/** How many machines to buy of each offering. */
export interface Mix {
  /** Machines of each offering, in the order given. */
  readonly counts: number[]
  /** Their total weight. It is below the target only when the caps fall short. */
  readonly capacity: number
  /** Their total price. */
  readonly cost: number
}
