import { groupBy, largest, roundUp, smallest, sum } from "../collections.ts"
import type { Reservation } from "../driver/driver.ts"
import type { Recipe, TemplateRequest } from "../driver/templates.ts"
import { fingerprint } from "../hash.ts"
import { fleetMarks, Mark, resourceName } from "../marks.ts"
import type { Labels, Market } from "../model.ts"
import { type Addition, isFallback, type Need } from "./allocate.ts"
import type { Blueprint } from "./blueprint.ts"
import { isList } from "./candidates.ts"
import type { Holdings } from "./holdings.ts"
import type { Situation } from "./situation.ts"
import type { Action } from "./steps.ts"
import type { Offer, Supply } from "./supply.ts"

/**
 * How much choice the cloud gets. More choice obtains more, but could cost more, so limits narrow it: from pools of
 * any weight, to pools of the planned weight, to the planned pool alone.
 */
export type Breadth = "wide" | "same-weight" | "exact"

/** What turns additions into steps. */
export interface GrowthInput {
  readonly blueprint: Blueprint
  readonly situation: Situation
  readonly holdings: Holdings
  readonly supply: Supply
  /** The zones that may grow. */
  readonly zones: readonly string[]
  readonly level: boolean
  /** Whether a single-zone fleet's zone is still open to choice. */
  readonly zoneIsFree: boolean
  readonly needs: readonly Need[]
  readonly additions: readonly Addition[]
  readonly breadth: Breadth
  /** Whether limits hold this round below the targets. */
  readonly rationed: boolean
  /** The markets that are losing machines. */
  readonly shrinking: ReadonlySet<Market>
}

/** One request for capacity, and the worst that the cloud may make of it. */
export interface Order {
  readonly toward: Market
  /** What the plan shows. */
  readonly additions: readonly Addition[]
  readonly exact: boolean
  readonly maxUsd: number
  readonly maxMachines: number
  readonly maxUnits: number
}

export type TemplateNeed = Omit<TemplateRequest, "token">

export interface Growth {
  readonly actions: readonly Action[]
  readonly orders: readonly Order[]
  readonly templates: readonly TemplateNeed[]
}

/** Requirements match far more types than one request should carry. The rest are held back for a later round. */
const TYPES_FROM_REQUIREMENTS = 30
const DEAREST_ALTERNATIVE = 2
/** One pool can be far cheaper than the rest, and a request that holds it alone is easily refused. */
const FEWEST_ALTERNATIVES = 10

/** The best of `offers`, which are sorted best first, that are worth sending together. */
export function shortlist({ spec }: Blueprint, offers: readonly Offer[], most: number): Offer[] {
  const [best] = offers
  if (!best || isList(spec.machines)) return offers.slice(0, most)
  const unitPrice = ({ price, weight }: Offer): number => (price ?? Infinity) / weight
  const zones = new Set(offers.map(({ zone }) => zone)).size
  const near = offers.filter(
    (offer, rank) =>
      best.tier > 0 || rank < FEWEST_ALTERNATIVES * zones || unitPrice(offer) <= DEAREST_ALTERNATIVE * unitPrice(best),
  )
  return near.slice(0, Math.min(most, TYPES_FROM_REQUIREMENTS * zones))
}

/** The planned pool, then the others of its weight. */
export function alternatives(input: GrowthInput, { offer, reservation }: Addition, most: number): Offer[] {
  if (input.breadth === "exact" || reservation) return [offer]
  const others = input.supply
    .across(input.level ? [offer.zone] : input.zones, offer.market)
    .filter(({ type, zone, weight }) => weight === offer.weight && !(type === offer.type && zone === offer.zone))
  return shortlist(input.blueprint, [offer, ...others], most)
}

/** For a cloud that picks no spot pools itself: spreads each addition over a few pools of about its price. */
export function diversify(input: GrowthInput): Addition[] {
  const { spotStrategy, spec, placement } = input.blueprint
  const single = spotStrategy === "lowest-price" || spotStrategy === "capacity-optimized-prioritized"
  if (single || spec.atomic || placement?.strategy === "cluster" || input.zoneIsFree) return [...input.additions]
  const [pools, premium] = spotStrategy === "price-capacity-optimized" ? [3, 1.25] : [10, Infinity]

  return input.additions.flatMap((addition) => {
    if (addition.offer.market !== "spot") return [addition]
    const offers = alternatives(input, addition, Math.min(pools, addition.count)).filter(
      ({ score, tier }) =>
        tier === addition.offer.tier && (premium === Infinity || score <= addition.offer.score * premium),
    )
    return offers.map((offer, index) => ({
      ...addition,
      offer,
      count: Math.ceil((addition.count - index) / offers.length),
    }))
  })
}

/** `amount` is set where the cloud fills a number of units from pools of unequal weight. */
export function orderOf(
  additions: readonly Addition[],
  pools: readonly Offer[],
  exact: boolean,
  amount?: number,
): Order {
  const toward = additions[0]?.toward ?? "on-demand"
  if (amount === undefined) {
    const machines = sum(additions, ({ count }) => count)
    const maxUnits = sum(additions, ({ count, offer }) => count * offer.weight)
    const maxUsd = machines * largest(pools, ({ price }) => price ?? 0)
    return { toward, additions, exact, maxUsd, maxMachines: machines, maxUnits }
  }
  const whole = pools.every(({ weight }) => Number.isInteger(weight))
  const maxUnits = amount + largest(pools, ({ weight }) => weight) - (whole ? 1 : 0)
  const maxUsd = maxUnits * largest(pools, ({ price, weight }) => (price ?? 0) / weight)
  return {
    toward,
    additions,
    exact,
    maxUsd,
    maxMachines: roundUp(amount / smallest(pools, ({ weight }) => weight)),
    maxUnits,
  }
}

export const fallbackMark = (fallback: boolean): Labels => (fallback ? { [Mark.fallback]: "spot" } : {})

export function reservationChoice({ spec }: Blueprint, { id }: Reservation): NonNullable<Recipe["reservation"]> {
  return { id, named: spec.reservations !== "use-first" }
}

/** A template is named for its contents, so that two writers who need the same one make the same one. */
export function templateFor({ fleet }: Blueprint, recipe: Recipe): TemplateNeed {
  const name = resourceName(fleet, fingerprint(recipe))
  return {
    name,
    recipe: { ...recipe, labels: { ...recipe.labels, [Mark.template]: name } },
    labels: { ...fleetMarks(fleet), [Mark.revision]: recipe.labels[Mark.revision] ?? "" },
  }
}

export function describeAdditions(additions: readonly Addition[]): string {
  const kinds = groupBy(additions, (addition) => {
    const { offer, reservation } = addition
    const note = reservation ? ` from reservation ${reservation.id}` : isFallback(addition) ? " in place of spot" : ""
    return `${offer.market} ${offer.type}${note}`
  })
  return [...kinds].map(([kind, same]) => `${sum(same, ({ count }) => count)} ${kind}`).join(", ")
}
