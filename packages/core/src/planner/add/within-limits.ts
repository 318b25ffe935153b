import { groupBy } from "../../base/lists.ts"
import { EPSILON, largest, roundDown, roundUp, sum } from "../../base/numbers.ts"
import type { Reservation } from "../../driver/resolution.ts"
import { promisesZones } from "../../model/distribution-shape.ts"
import type { Market } from "../../model/machine.ts"
import { type Gap, isStuck } from "../inventory/groups.ts"
import type { Inventory, InventoryItem } from "../inventory/inventory.ts"
import { type LimitHit, limitsGrowth, passedLimit, usageOf, withWorstCases } from "../inventory/limits.ts"
import type { RoundInput } from "../inventory/round-input.ts"
import { MAX_MACHINES, type ResolvedSpec } from "../resolve/resolved-spec.ts"
import { seriesOf } from "../resolve/series.ts"
import { allocate } from "./allocate.ts"
import { type Allocation, type AllocationInput, type Need, shortfallOf, unitsOf } from "./allocation.ts"
import { growCountedGroups, sameType } from "./counted-groups.ts"
import { growByLaunching } from "./launches.ts"
import { bestType } from "./one-type.ts"
import { placementLimitHit, placementRoom } from "./placement-room.ts"
import type { PoolChoice } from "./pool-choice.ts"
import type { RequestInput, Requests } from "./requests.ts"
import { bestZone } from "./single-zone.ts"
import { allocateForKey } from "./small-keys.ts"
import type { Supply } from "./supply.ts"
import { growWeightedGroups, oneWeight } from "./weighted-groups.ts"

export interface AddInput {
  readonly resolved: ResolvedSpec
  readonly round: RoundInput
  readonly inventory: Inventory
  readonly supply: Supply
  readonly needs: readonly Need[]
  /** The live machines that will still be there while the fleet grows. */
  readonly present: readonly InventoryItem[]
  /** What groups will add meanwhile. */
  readonly expected: readonly Gap[]
  /** For a single-zone shape, the zone that it is tied to. */
  readonly zone: string | undefined
  readonly shrinking: ReadonlySet<Market>
  readonly allocator: Allocator | undefined
}

/** Picks machines in place of `allocate`, and may take more than the needs. */
export interface Allocator {
  whole(input: AllocationInput, prefersFew: boolean): Allocation
  /** The first `most` units of that. */
  part(whole: Allocation, most: number): Allocation
}

export interface AddPlan extends Requests, Allocation {
  /** The zones that could grow. */
  readonly zones: readonly string[]
  /** What it was picked from. */
  readonly supply: Supply
  readonly limitHit: LimitHit | undefined
}

const POOL_CHOICES: readonly PoolChoice[] = ["wide", "same-weight", "exact"]

/**
 * Grows toward the needs, or as far as the limits allow. The defaults only rank, so where a limit is in the way they
 * give way: first the premium for more zones and series, and then the last resorts.
 */
export function addWithinLimits(request: AddInput): AddPlan {
  const refined = growthOf(request, true).whole
  if (!refined.limitHit) return refined
  const ranked = growthOf(request, false)
  if (!ranked.whole.limitHit) return ranked.whole
  const plain = growthOf({ ...request, supply: request.supply.with({ isPlain: true }) }, false).whole
  return plain.limitHit ? ranked.part() : plain
}

/** All of the needs with the widest choice of pools that the limits allow, and for where that fails, the part that fits. */
function growthOf(request: AddInput, refines: boolean): { whole: AddPlan; part: () => AddPlan } {
  const { resolved, round, needs, present, inventory, allocator } = request
  const usage = usageOf(resolved, present, request.expected)
  const input = allocationInputOf(request, refines)
  const wanted = sum(needs, ({ amount }) => amount)
  const isLimited = limitsGrowth(resolved.spec) || round.ceilingUsd !== undefined

  const wholes = new Map<number, Picked>()
  const pickWithin = (minWeight: number, budget: number): Picked => {
    if (!allocator) return pick(request, input, ration(needs, budget), minWeight)
    const whole = wholes.get(minWeight) ?? pick(request, input, needs, minWeight)
    wholes.set(minWeight, whole)
    return { ...whole, allocation: allocator.part(whole.allocation, budget) }
  }

  const attempt = (minWeight: number, budget: number): AddPlan => {
    const { soleType, here, allocation } = pickWithin(minWeight, budget)
    const { supply } = here
    const chosen = {
      ...request,
      ...allocation,
      zones: here.zones,
      // A fleet survives only if each machine lands in the zone that it was planned for.
      level: input.level || resolved.survival !== undefined,
      zoneIsFree: input.zoneIsFree,
      supply,
      soleType,
      needs: ration(needs, budget),
      // A group is normally asked for the whole target even while some pools are dry, so that the cloud keeps trying. Under
      // a limit, it is asked only for the part that was checked against that limit.
      rationed:
        budget < wanted ||
        round.mostToAdd !== undefined ||
        (isLimited && unitsOf(allocation.additions) < wanted - EPSILON),
    }
    const withChoice = (poolChoice: PoolChoice): AddPlan => {
      const requests = stepsFor({ ...chosen, poolChoice })
      const limitHit =
        requests.capacityRequests.length > 0
          ? passedLimit(resolved, round.ceilingUsd, withWorstCases(usage, requests.capacityRequests))
          : undefined
      // A group that is stuck on another type would mix the fleet when stock returned.
      const mixes =
        soleType !== undefined &&
        inventory.gaps.some((gap) => isStuck(gap) && gap.group.pools.some(({ type }) => type !== soleType))
      return { ...requests, ...allocation, ...(mixes && { displacesStuck: true }), zones: here.zones, supply, limitHit }
    }
    return round.onePoolAtATime ? withChoice("exact") : firstClear(POOL_CHOICES, withChoice)
  }

  // 48 vCPUs may be cheapest as 24 small machines, which `maxNodes: 12` or a spread group cannot hold. Larger ones are
  // tried then, and only after that is less bought.
  const room = Math.min(resolved.spec.limits?.maxNodes ?? Infinity, MAX_MACHINES) - usage.machines
  const cheapest = attempt(0, Infinity)
  if (!cheapest.limitHit) {
    const limitHit = placementLimitHit(request, input, cheapest)
    const largestOnly = limitHit && attempt(Infinity, Infinity)
    const isCured = largestOnly && !largestOnly.limitHit && shortfallOf(needs, largestOnly) === 0
    const whole = isCured && !placementLimitHit(request, input, largestOnly) ? largestOnly : { ...cheapest, limitHit }
    return { whole, part: () => whole }
  }
  const units = allocator ? unitsOf(cheapest.additions) : wanted
  const tooMany = cheapest.limitHit.kind === "max-nodes" || cheapest.limitHit.kind === "fleet-size"
  const heavier =
    tooMany && room > 0 ? firstClear([units / room, Infinity], (weight) => attempt(weight, Infinity)) : cheapest

  const part = (): AddPlan => {
    const minWeight = heavier.limitHit?.kind === "max-nodes" ? Infinity : 0
    let [fits, breaks] = [0, roundUp(units)]
    while (breaks - fits > 1) {
      const middle = roundDown((fits + breaks) / 2)
      if (attempt(minWeight, middle).limitHit) breaks = middle
      else fits = middle
    }
    return { ...attempt(minWeight, fits), limitHit: heavier.limitHit }
  }
  return { whole: heavier, part }
}

interface Picked {
  readonly soleType: string | undefined
  /** With the type and the zone that were settled on. */
  readonly here: AllocationInput
  readonly allocation: Allocation
}

/** Settles on a type and a zone, where the spec allows only one, and picks machines of at least `minWeight`. */
function pick(request: AddInput, input: AllocationInput, needs: readonly Need[], minWeight: number): Picked {
  const { resolved, round, inventory, present, allocator } = request
  const allocateIn = (some: AllocationInput): Allocation =>
    allocator?.whole(some, minWeight === Infinity) ?? allocate(some, needs)
  const withZone = (some: AllocationInput): AllocationInput => {
    if (!resolved.shapeRules.oneZone) return some
    const chosen = request.zone ?? bestZone(some, needs, allocateIn)
    return { ...some, zones: some.zones.filter((name) => name === chosen) }
  }
  const soleType =
    inventory.soleType ??
    (resolved.spec.sameType
      ? bestType(input, needs, minWeight, inventory, (some) => allocateIn(withZone(some)))
      : undefined)
  const supply = soleType === inventory.soleType ? input.supply : input.supply.with({ type: soleType })
  const here = withZone(heavierThan({ ...input, supply }, minWeight))
  const allocation = round.key === undefined || allocator ? allocateIn(here) : allocateForKey(here, needs, present)
  return { soleType, here, allocation }
}

/** The first result that hits no limit, or else the last. */
function firstClear<A>(options: readonly A[], attempt: (option: A) => AddPlan): AddPlan {
  const [option, ...rest] = options as readonly [A, ...A[]]
  const addPlan = attempt(option)
  return addPlan.limitHit && rest.length > 0 ? firstClear(rest, attempt) : addPlan
}

function stepsFor(input: RequestInput): Requests {
  const kind = input.resolved.groups?.kind
  if (kind === undefined) return growByLaunching(input)
  return kind === "weighted" ? growWeightedGroups(input) : growCountedGroups(input)
}

/** The first `budget` units of the needs. */
export function ration(needs: readonly Need[], budget: number): Need[] {
  let left = budget
  return needs.flatMap((need) => {
    const amount = Math.min(need.amount, left)
    left -= amount
    return amount > EPSILON ? [{ ...need, amount }] : []
  })
}

/** The room that the cloud reported lags behind launches, whether this run's or those of another key. */
function roomIn({ id, free, size = Infinity }: Reservation, { round, present }: AddInput): number {
  const held = present.filter(({ machine }) => machine.reservation === id).length
  return Math.min(free - (round.reserved.get(id) ?? 0), size - held)
}

function allocationInputOf(request: AddInput, refines: boolean): AllocationInput {
  const { resolved, round, inventory, supply } = request
  const { shapeRules, placement, groups } = resolved
  // A spread group takes only so many machines in each zone. Left to pick the zones, or a weighted group's sizes, the
  // cloud could pass that, so the planner deals to zones as if the shape asked for it.
  const cloudPicks = !promisesZones(shapeRules) || (shapeRules.oneZone && groups?.kind === "weighted")
  const level = shapeRules.evensZones || (cloudPicks && placement?.rules.maxPerZone !== undefined)
  // The groups of a surviving fleet have one zone and one weight each, so any mix suits them.
  const kind = resolved.survival ? undefined : groups?.kind
  const narrow: AllocationInput["narrow"] =
    kind === "counted" && !round.vacancies
      ? sameType(resolved, inventory, supply)
      : kind === "weighted" && level
        ? oneWeight(resolved, inventory, supply)
        : (offers) => offers
  const reservations = resolved.reservations
    .filter(({ id }) => !supply.refusedReservation(id))
    .map((reservation) => ({ ...reservation, free: roomIn(reservation, request) }))
  const zones = resolved.zones.map(({ name }) => name)
  const zoneIsFree = shapeRules.oneZone && request.zone === undefined
  const room = placementRoom(request)
  return {
    resolved,
    supply,
    zones,
    level,
    room,
    reservations,
    narrow,
    vacancies: round.vacancies ?? [],
    zoneIsFree,
    refines,
    budget: round.budget,
    ...holdingsOf(request),
  }
}

function holdingsOf({ resolved, inventory, needs }: AddInput): Pick<AllocationInput, "occupied" | "spotBySeries"> {
  const occupied = new Set<string>()
  const spotByType = new Map<string, number>()
  for (const { machine, toward, weight } of needs.length > 0 ? inventory.own : []) {
    if (resolved.targets[toward] > 0) occupied.add(machine.zone)
    if (machine.market === "spot") spotByType.set(machine.type, (spotByType.get(machine.type) ?? 0) + weight)
  }
  for (const { zone } of inventory.arriving) if (zone !== undefined) occupied.add(zone)
  const bySeries = [...groupBy(spotByType, ([type]) => seriesOf(type))]
  return {
    occupied: new Set(resolved.zones.map(({ name }) => name).filter((name) => occupied.has(name))),
    spotBySeries: new Map(bySeries.map(([series, types]) => [series, sum(types, ([, units]) => units)])),
  }
}

function heavierThan(input: AllocationInput, minWeight: number): AllocationInput {
  if (minWeight === 0) return input
  const narrow: AllocationInput["narrow"] = (offers, toward) => {
    const floor = Math.min(
      minWeight,
      largest(offers, ({ weight }) => weight),
    )
    return input.narrow(
      offers.filter(({ weight }) => weight >= floor),
      toward,
    )
  }
  return { ...input, narrow }
}
