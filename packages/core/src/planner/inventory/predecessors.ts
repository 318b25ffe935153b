import { byText, concatMap, groupBy } from "../../base/lists.ts"
import { EPSILON, sum } from "../../base/numbers.ts"
import type { Machine } from "../../driver/nodes.ts"
import { perMarket } from "../../state/group-settings.ts"
import { Mark, towardOf } from "../../state/marks.ts"
import type { Succession } from "../../state/successions.ts"
import type { ResolvedSpec } from "../resolve/resolved-spec.ts"
import type { SurvivalRules } from "../resolve/survival.ts"
import { exposureOf, holdingOf } from "./exposure.ts"
import type { Gap } from "./groups.ts"
import type { InventoryItem } from "./inventory.ts"

/**
 * The machines that the marks say are being replaced. When the spec goes back to what those machines have, the roles
 * turn round: their successors have drifted, and are the ones to go.
 */
export function namedAmong(
  { recipe }: ResolvedSpec,
  items: readonly InventoryItem[],
  successions: readonly Succession[],
): InventoryItem[] {
  if (successions.length === 0) return []
  const byId = new Map(items.map((item) => [item.machine.id, item]))
  const itemsOf = (machines: readonly Machine[]): InventoryItem[] => machines.flatMap(({ id }) => byId.get(id) ?? [])
  const named = successions.flatMap(({ predecessors, successors, note }) => {
    const [old, drifted] = [itemsOf(predecessors), itemsOf(successors).filter(({ drift }) => drift)]
    const isOfThisSpec = note?.labels[Mark.revision] === recipe.labels[Mark.revision]
    const isReversed = drifted.length > 0 && !isOfThisSpec && old.some(({ drift }) => !drift)
    return isReversed ? [...old.filter(({ drift }) => drift), ...drifted] : old
  })
  return [...new Set(named)]
}

/**
 * As many of the machines as their market can do without, and never more than its target. Each of `choices` is taken
 * before the next. `counted` holds them too.
 */
export function inExcess(
  { targets, survival }: ResolvedSpec,
  counted: readonly InventoryItem[],
  arriving: readonly Gap[],
  choices: readonly (readonly InventoryItem[])[],
): InventoryItem[] {
  if (choices.every(({ length }) => length === 0)) return []
  if (survival) return spareToSurvive(survival, counted, arriving, choices)
  const excess = {
    ...perMarket(
      (market) =>
        sum(counted, ({ toward, weight }) => (toward === market ? weight : 0)) +
        sum(arriving, (gap) => (towardOf(gap.group.labels, gap.market) === market ? gap.units : 0)) -
        targets[market],
    ),
  }
  const room = { ...targets }
  const taken = new Set<InventoryItem>()
  for (const items of choices)
    for (const item of fromFullestZones(counted, items)) {
      const { toward, weight } = item
      if (taken.has(item) || weight > excess[toward] + EPSILON || room[toward] <= EPSILON) continue
      excess[toward] -= weight
      room[toward] -= weight
      taken.add(item)
    }
  return [...taken]
}

/** A machine is in excess only if the fleet survives without it, so a successor in the wrong place relieves none. */
function spareToSurvive(
  rules: SurvivalRules,
  counted: readonly InventoryItem[],
  arriving: readonly Gap[],
  choices: readonly (readonly InventoryItem[])[],
): InventoryItem[] {
  const exposure = exposureOf(rules, counted, arriving)
  if (exposure.deficit > 0) return []
  // With two domains, the cover is as large as the total, and all of it may have successors at once.
  const room = { ...rules.targets, [rules.cover]: 2 * rules.total }
  const taken = new Set<InventoryItem>()
  for (const item of concatMap(choices, (items) => fromFullestZones(counted, items))) {
    if (taken.has(item) || room[item.toward] <= EPSILON || !exposure.take(holdingOf(rules, item))) continue
    room[item.toward] -= item.weight
    taken.add(item)
  }
  return [...taken]
}

/** An order in which taking any number from the front leaves the zones of `all` as level as they can be. */
export function fromFullestZones(
  all: readonly InventoryItem[],
  some: readonly InventoryItem[],
  { acrossMarkets = false }: { readonly acrossMarkets?: boolean } = {},
): InventoryItem[] {
  if (some.length < 2) return [...some]
  const placeOf = ({ toward, machine }: InventoryItem): string =>
    acrossMarkets ? machine.zone : `${toward} ${machine.zone}`
  const byPlace = groupBy(all, placeOf)
  const ranked = concatMap([...groupBy(some, placeOf)], ([place, items]) => {
    let left = sum(byPlace.get(place) ?? [], ({ weight }) => weight)
    return items.sort(oldestFirst).map((item) => ({ item, load: (left -= item.weight) + item.weight }))
  })
  return ranked.sort((a, b) => b.load - a.load || oldestFirst(a.item, b.item)).map(({ item }) => item)
}

/** The order of a listing decides nothing, so that two writers pick the same machines. */
export const oldestFirst = ({ machine: a }: InventoryItem, { machine: b }: InventoryItem): number =>
  byText(a.launchedAt ?? "", b.launchedAt ?? "") || byText(a.id, b.id)
