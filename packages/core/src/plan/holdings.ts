import { sum } from "../collections.ts"
import type { Machine } from "../driver/nodes.ts"
import { Mark } from "../marks.ts"
import { type Labels, type Market, MARKETS } from "../model.ts"
import { isIn, isLive, isWorking, type View } from "../view.ts"
import { unitWeight, type Weigh, weighByMarks } from "../weights.ts"
import type { Blueprint } from "./blueprint.ts"
import { isList, listed } from "./candidates.ts"
import { type GroupState, groupStates, type Unfilled, zonesOf } from "./group-state.ts"

/** A live machine, as the spec sees it. */
export interface Held {
  readonly machine: Machine
  readonly weight: number
  /** The target that it counts toward. */
  readonly toward: Market
  /** What it adds to the bill: nothing if it is stopped, or in a reservation. */
  readonly price: number | undefined
  /** How it differs from the spec, although it can stay. */
  readonly drift: string | undefined
}

/** What a fleet has, sorted by what it means to one spec. */
export interface Holdings {
  /** The working machines that count toward the target. */
  readonly own: readonly Held[]
  /** The machines that cannot stay under this spec. */
  readonly outdated: readonly Held[]
  /** Stopped machines, and those of other keys. They count toward limits alone. */
  readonly others: readonly Held[]
  readonly groups: readonly GroupState[]
  readonly outdatedGroups: readonly GroupState[]
  /** Why the outdated ones cannot stay, by the field that changed. */
  readonly replacements: ReadonlyMap<string, string>
  readonly unfilled: readonly Unfilled[]
}

export const towardOf = (labels: Labels, billed: Market): Market => (labels[Mark.fallback] ? "spot" : billed)
export const gapToward = ({ group, market }: Unfilled): Market => towardOf(group.labels, market)
export const unitsToward = (held: readonly Held[], market: Market): number =>
  sum(held, ({ toward, weight }) => (toward === market ? weight : 0))

/** The spec weighs the machines of its own key. Others, and types that it no longer lists, keep their weight at launch. */
export function weighBySpec(
  { spec, unit, catalog, prices }: Pick<Blueprint, "spec" | "unit" | "catalog" | "prices">,
  key?: string,
): Weigh {
  const atLaunch = weighByMarks(catalog)
  const entries = isList(spec.machines) ? listed(spec.machines) : []
  const given = new Map(entries.map(({ type, weight }) => [type, weight]))
  const weightsGiven = entries.some(({ weight }) => weight !== undefined)
  return (machine) => {
    if (machine.labels[Mark.key] !== key) return atLaunch(machine)
    const weight = given.get(machine.type)
    if (weight !== undefined) return weight
    if (unit === "instance") return weightsGiven && !given.has(machine.type) ? atLaunch(machine) : 1
    const type = prices.typeOf(machine.type)
    return type ? unitWeight(type, unit) : atLaunch(machine)
  }
}

export function holdingsOf(blueprint: Blueprint, view: View, key: string | undefined): Holdings {
  const weigh = weighBySpec(blueprint, key)
  const driftOf = driftFinder(blueprint)
  const replacements = new Map<string, string>()
  const isOutdated = (change: Change | undefined): boolean => change !== undefined && !!replacements.set(...change)

  const states = key === undefined ? groupStates(view, weigh) : []
  const outdatedGroups = states.filter((state) => isOutdated(groupChange(blueprint, state, weigh)))
  const groups = states.filter((state) => !outdatedGroups.includes(state))
  const outdatedIds = new Set(outdatedGroups.map(({ group }) => group.id))

  const own: Held[] = []
  const outdated: Held[] = []
  const others: Held[] = []
  for (const machine of view.machines) {
    if (!isLive(machine)) continue
    const price = isWorking(machine) && machine.reservation === undefined ? blueprint.prices.of(machine) : 0
    const weight = weigh(machine)
    const held = { machine, weight, toward: towardOf(machine.labels, machine.market), price, drift: driftOf(machine) }
    if (machine.labels[Mark.key] !== key) others.push(held)
    else if (machine.group !== undefined && outdatedIds.has(machine.group)) outdated.push(held)
    else if (!isWorking(machine) || weight === 0) others.push(held)
    else if (key === undefined && isOutdated(machineChange(blueprint, machine))) outdated.push(held)
    else own.push(held)
  }
  return {
    own,
    outdated,
    others,
    groups,
    outdatedGroups,
    replacements,
    unfilled: groups.flatMap((state) => state.unfilled),
  }
}

type Change = [field: string, reason: string]

function machineChange({ groups, placement }: Blueprint, machine: Machine): Change | undefined {
  if (groups && machine.group === undefined) return ["mode", "a managed group cannot adopt plain machines"]
  if (placement && !isIn(machine, placement)) return ["placement", "a running machine cannot join a placement group"]
  return undefined
}

function groupChange(blueprint: Blueprint, state: GroupState, weigh: Weigh): Change | undefined {
  const { group, members, market } = state
  const { labels, pools, targets } = group
  if (!blueprint.groups) return ["mode", "machines cannot leave their managed group"]
  if (labels[Mark.network] !== blueprint.network) return ["", "a managed group cannot change its network"]
  for (const member of members) {
    const change = machineChange(blueprint, member)
    if (change) return change
  }
  if (market)
    return widensZones(blueprint, state)
      ? ["distribution.zones", "a group's zones are fixed when it is made"]
      : undefined

  const wanted = new Set(blueprint.candidates.map(({ type }) => type.name))
  const reweighed = ({ type, weight }: { type: string; weight: number }): boolean =>
    (wanted.has(type) || members.some((member) => member.type === type)) &&
    weigh({ type, labels: members.find((member) => member.type === type)?.labels ?? {} }) !== weight
  if (pools.some(reweighed)) return ["machines", "a managed group counts each machine at its weight at launch"]
  const changed = MARKETS.find(
    (each) => targets[each] > 0 && labels[strategyMark(each)] !== strategyOf(blueprint, each),
  )
  return (
    changed && [`${changed === "spot" ? "spot" : "onDemand"}.strategy`, "a group's strategy is fixed when it is made"]
  )
}

export const strategyMark = (market: Market): string => (market === "spot" ? Mark.spotStrategy : Mark.onDemandStrategy)
export const strategyOf = (blueprint: Blueprint, market: Market): string =>
  market === "spot" ? blueprint.spotStrategy : blueprint.onDemandStrategy

/** The fleet's zones that sell a type. */
export function zonesSelling({ zones, prices }: Blueprint, type: string): string[] {
  const offerings = prices.typeOf(type)?.offerings ?? []
  return zones.map(({ name }) => name).filter((name) => offerings.some(({ zone }) => zone === name))
}

/** Only a change to the spec counts: a type that reaches a new zone is no reason to replace machines. */
function widensZones(blueprint: Blueprint, { group }: GroupState): boolean {
  if (group.labels[Mark.span] !== "region") return false
  if (!blueprint.spec.distribution?.zones && !group.labels[Mark.namedZones]) return false
  const current = zonesOf(group)
  return zonesSelling(blueprint, group.pools[0]?.type ?? "").some((zone) => !current.includes(zone))
}

function driftFinder({ candidates, zones, recipe }: Blueprint): (machine: Machine) => string | undefined {
  const types = new Set(candidates.map(({ type }) => type.name))
  const zoneNames = new Set(zones.map(({ name }) => name))
  return ({ type, zone, labels }) => {
    if (!zoneNames.has(zone)) return "is in a zone that the spec no longer uses"
    if (!types.has(type)) return "is of a type that the spec no longer allows"
    return labels[Mark.revision] === recipe.labels[Mark.revision] ? undefined : "has an older template or labels"
  }
}
