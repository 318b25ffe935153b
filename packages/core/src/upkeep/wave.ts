// Which machines get successors next. The ordinary planner buys them, once their predecessors are set aside.
import { groupBy, unique } from "../base/lists.ts"
import { EPSILON, largest, sum } from "../base/numbers.ts"
import { givenUp } from "../fleet/goals/atomic-rollback.ts"
import { type Market, MARKETS } from "../model/machine.ts"
import { isOptional, QUEUED_CAUSES } from "../model/reasons.ts"
import type { Refusal } from "../model/refusal.ts"
import type { ReplacementCause } from "../model/run-options.ts"
import { unitsOf, usdOf } from "../planner/add/allocation.ts"
import type { Draft } from "../planner/assemble.ts"
import type { InventoryItem } from "../planner/inventory/inventory.ts"
import type { LimitHit } from "../planner/inventory/limits.ts"
import { fromFullestZones } from "../planner/inventory/predecessors.ts"
import type { RoundInput, Vacancy } from "../planner/inventory/round-input.ts"
import { isExclusive } from "../planner/resolve/placement-rules.ts"
import type { ResolvedSpec } from "../planner/resolve/resolved-spec.ts"
import { idOf, isOut, type Situation } from "./situation.ts"

export type Drafter = (more: Partial<RoundInput>) => Draft

export interface Wave {
  readonly cause: ReplacementCause
  readonly items: readonly InventoryItem[]
  readonly draft: Draft
}

/** Why no wave began, although the surge had room for one. */
export interface Setback {
  /** The causes for which no successor could be had. */
  readonly refused: readonly ReplacementCause[]
  /** The limit that had no room for even one of them. */
  readonly limitHit?: LimitHit | undefined
}

/** Machines of one kind are alike to the planner, so a trial with one of them tells for all. */
export const kindOf = ({ machine, weight }: InventoryItem): string => `${machine.zone} ${machine.market} ${weight}`

export function vacancyOf({ placement, groups }: ResolvedSpec, { toward, machine, weight }: InventoryItem): Vacancy {
  // A partition for one machine has no room for its successor, and a weighted group has one template for all of its own.
  const canShare = placement?.rules.pinning && !isExclusive(placement) && groups?.kind !== "weighted"
  return { toward, zone: machine.zone, partition: canShare ? machine.placement?.partition : undefined, weight }
}

/** The order in which machines are replaced: by cause, those that are down first, and evenly over the zones. */
export function queuesOf({
  candidates,
  working,
  duty,
  named,
}: Situation): { readonly cause: ReplacementCause; readonly toward: Market; readonly items: InventoryItem[] }[] {
  const turnOf = (item: InventoryItem): number => (named.has(idOf(item)) ? 0 : duty.watch.isFailing(idOf(item)) ? 1 : 2)
  const all = [...candidates.values()]
  return QUEUED_CAUSES.flatMap((cause) =>
    MARKETS.flatMap((toward) => {
      const items = all.filter(({ item, causes }) => item.toward === toward && causes.includes(cause))
      const ordered = fromFullestZones(
        working,
        items.map(({ item }) => item),
      ).sort((a, b) => turnOf(a) - turnOf(b))
      return ordered.length > 0 ? [{ cause, toward, items: ordered }] : []
    }),
  )
}

/** The next wave that the surge has room for, of at most `mostMachines`. `base` only holds the fleet as it is. */
export function nextWave(
  situation: Situation,
  base: Draft,
  draftWith: Drafter,
  mostMachines: number,
): Setback & { readonly wave?: Wave } {
  const { budget, duty, now, predecessors, interrupted, mustStay, working, candidates } = situation
  const { watch } = duty
  const { survival } = situation.resolved
  const aside = new Set(predecessors.map(idOf))
  const going = sum(predecessors, (item) => (interrupted.has(idOf(item)) ? 0 : item.weight))
  const refused: ReplacementCause[] = []
  if (candidates.size === 0 || going >= budget.surge - EPSILON || mostMachines < 1) return { refused }

  // While machines that are down use up `maxUnavailable`, a successor could not relieve one that is up.
  const isFailing = (item: InventoryItem): boolean => watch.isFailing(idOf(item))
  const isLacking = (item: InventoryItem): boolean => isOut(situation, idOf(item)) && !aside.has(idOf(item))
  const isBlocked = sum(working.filter(isLacking), ({ weight }) => weight) + base.shortfall > budget.unavailable
  const isEligible = (item: InventoryItem): boolean =>
    !aside.has(idOf(item)) && !mustStay.has(idOf(item)) && (!isBlocked || isFailing(item))

  const withinSurge = (items: readonly InventoryItem[]): InventoryItem[] => {
    let left = budget.surge - going
    return items.filter(({ weight }, index) => {
      const fits = weight <= left + EPSILON || (index === 0 && going === 0)
      if (fits) left -= weight
      return fits
    })
  }

  let limitHit: LimitHit | undefined
  for (const { cause, toward, items } of queuesOf(situation)) {
    const eligible = items.filter(isEligible)
    const most = Math.min(mostMachines, (duty.mostFor?.(cause, toward, now) ?? Infinity) - predecessors.length)
    const fitting = (some: readonly InventoryItem[]): InventoryItem[] => withinSurge(some).slice(0, Math.max(0, most))
    const whole = fitting(eligible)
    // A fleet that does not survive as it is can spare no predecessor, in either market.
    const isShort = base.needs.some(({ market }) => market === toward || survival !== undefined)
    if (whole.length === 0 || duty.isPaused?.(cause, now) || isShort) continue
    const attempt = (some: readonly InventoryItem[]): Wave | undefined => {
      const draft = draftWith({
        predecessors: new Set([...aside, ...some.map(idOf)]),
        vacancies: some
          .filter((item) => !candidates.get(idOf(item))?.moves)
          .map((item) => vacancyOf(situation.resolved, item)),
        refusals: [...ruledOutFor(situation.resolved, cause, some), ...(duty.avoided?.(now, { cause, toward }) ?? [])],
      })
      if (some.length === 1 && going === 0) limitHit ??= draft.addPlan.limitHit
      const isWhole = draft.shortfall <= base.shortfall + EPSILON && draft.addPlan.additions.length > 0
      const fits = !survival || (some.length === 1 && going === 0) || fitsSurge(draft, budget.surge - going)
      return isWhole && fits && isBetter(situation, cause, some, draft) ? { cause, items: some, draft } : undefined
    }
    const wave = attempt(whole) ?? largestPossible(eligible, fitting, attempt)
    if (wave) return { wave, refused }
    refused.push(cause)
  }
  return { refused, limitHit }
}

/** Leaves out the places where not even one machine can be replaced, and then halves the wave until it can be had. */
function largestPossible(
  eligible: readonly InventoryItem[],
  withinSurge: (items: readonly InventoryItem[]) => InventoryItem[],
  attempt: (some: readonly InventoryItem[]) => Wave | undefined,
): Wave | undefined {
  const kinds = [...groupBy(eligible, kindOf)].filter(([, same]) => attempt(same.slice(0, 1)))
  const open = new Set(kinds.map(([kind]) => kind))
  const possible = withinSurge(eligible.filter((item) => open.has(kindOf(item))))
  for (let count = possible.length; count > 0; count >>= 1) {
    const wave = attempt(possible.slice(0, count))
    if (wave) return wave
  }
  return undefined
}

/** In another domain, it can take two successors to do what one machine did for survival. One machine's are always admitted. */
function fitsSurge({ addPlan: { additions } }: Draft, room: number): boolean {
  return unitsOf(additions) - largest(additions, ({ offer }) => offer.weight) < room - EPSILON
}

function ruledOutFor({ survival }: ResolvedSpec, cause: ReplacementCause, items: readonly InventoryItem[]): Refusal[] {
  if (cause === "rebalance") return items.map(({ machine: { type, zone, market } }) => givenUp({ type, zone, market }))
  const mustBeSpot =
    cause === "fallback" || (isOptional(cause) && items.some(({ machine }) => machine.market === "spot"))
  // The cheapest cover may well be in the zone that is too full.
  const full = survival && cause === "zone-skew" ? unique(items.map(({ machine }) => machine.zone)) : []
  return [...(mustBeSpot ? [givenUp({ market: "on-demand" })] : []), ...full.map((zone) => givenUp({ zone }))]
}

/** A move that cures nothing would be made again and again. */
function isBetter(
  { inventory }: Situation,
  cause: ReplacementCause,
  items: readonly InventoryItem[],
  { addPlan: { additions, capacityRequests } }: Draft,
): boolean {
  if (cause === "oversize")
    return (
      sum(capacityRequests, ({ maxUnits }) => maxUnits) < sum(items, ({ weight }) => weight) &&
      usdOf(additions) < sum(items, ({ price }) => price ?? Infinity)
    )
  if (cause !== "zone-skew") return true
  if (additions.some(({ offer }) => items.some(({ machine }) => machine.zone === offer.zone))) return false

  const loads = new Map<string, number>()
  const add = (zone: string, units: number): void => void loads.set(zone, (loads.get(zone) ?? 0) + units)
  const unevenness = (): number => sum(loads.values(), (load) => load ** 2)
  for (const { toward, machine, weight } of inventory.own) if (toward === items[0]?.toward) add(machine.zone, weight)
  const before = unevenness()
  for (const { machine, weight } of items) add(machine.zone, -weight)
  for (const { offer, count } of additions) add(offer.zone, offer.weight * count)
  return unevenness() < before - EPSILON
}
