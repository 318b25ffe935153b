import { counted, EPSILON, sum } from "../collections.ts"
import { refuse } from "../errors.ts"
import { type Market, MARKETS, type Refusal } from "../model.ts"
import { isIn } from "../view.ts"
import { type Need, unitsOf } from "./allocate.ts"
import type { Blueprint } from "./blueprint.ts"
import { type GroupState, isStuck, poolsRuledOut } from "./group-state.ts"
import { grow, type Grown } from "./grow.ts"
import { gapToward, type Held, type Holdings, holdingsOf, unitsToward } from "./holdings.ts"
import { removalSteps, takeBackSteps } from "./removals.ts"
import { erectScaffolding, strikeScaffolding } from "./scaffolding.ts"
import { tiedZone } from "./single-zone.ts"
import type { Situation } from "./situation.ts"
import { type Action, Phase } from "./steps.ts"
import { type Supply, supplyOf } from "./supply.ts"
import { stuckToWithdraw, surplusOf } from "./surplus.ts"

/** Everything that would bring a fleet to its spec from here, if nothing else refused. */
export interface Draft {
  readonly actions: readonly Action[]
  readonly holdings: Holdings
  readonly supply: Supply
  readonly needs: readonly Need[]
  readonly grown: Grown
  readonly victims: readonly Held[]
  /** The units that no action would bring. */
  readonly shortfall: number
  /** How many more machines would go if none were pinned. */
  readonly blocked: number
  /** What the cloud has yet to do, if the run should look again. */
  readonly waiting: string | undefined
  /** The pools that stuck groups rule out. */
  readonly ruledOut: readonly Refusal[]
  /** The single zone that the fleet is tied to. */
  readonly zone: string | undefined
}

const NO_GROWTH = { actions: [], orders: [], templates: [], additions: [] }

/** The planner. It is pure, and throws only when machines must be replaced and that is not allowed. */
export function draft(blueprint: Blueprint, situation: Situation): Draft {
  const { view } = situation
  const holdings = holdingsOf(blueprint, view, situation.key)
  if (!situation.allowReplace) refuseReplacement(holdings)

  const ruledOut = holdings.unfilled.flatMap((gap) => poolsRuledOut(gap, typeof blueprint.shape === "object"))
  const needsPrices = situation.ceilingUsd !== undefined || blueprint.spec.limits?.maxHourlyUsd !== undefined
  const supply = supplyOf(blueprint, [...situation.refusals, ...ruledOut], needsPrices)
  const zone =
    blueprint.shape === "any-single-zone" ? tiedZone(blueprint, situation, holdings, holdings.own) : undefined
  const home = zone === undefined ? blueprint.zones.map(({ name }) => name) : [zone]

  // An acquire only ever adds.
  const surpluses =
    situation.key === undefined
      ? MARKETS.map((market) => ({ market, ...surplusOf(blueprint, situation, holdings, market, home) }))
      : []
  const surplus = surpluses.flatMap(({ victims }) => victims)
  const shrinking = new Set(
    surpluses.filter((each) => each.victims.length > 0 || each.undecided).map(({ market }) => market),
  )
  const needs = MARKETS.map((market) => needOf(blueprint, holdings, market)).filter(({ amount }) => amount > EPSILON)
  const replaceable = holdings.outdated.filter(({ machine }) => !situation.pinned.has(machine.id))

  const live = [...holdings.own, ...holdings.outdated, ...holdings.others]
  const growAmong = (present: readonly Held[]): Grown =>
    grow({ blueprint, situation, holdings, supply, needs, present, zone, shrinking })
  const beside = growAmong(live)
  // New machines come before old ones go, unless a limit leaves no room for both.
  const instead =
    beside.obstacle && surplus.length + replaceable.length > 0
      ? growAmong(without(live, [...surplus, ...replaceable]))
      : undefined
  const makesRoom =
    instead !== undefined &&
    unitsOf(instead.additions) > unitsOf(beside.additions) &&
    (replaceable.length === 0 || !instead.obstacle)
  const possible = makesRoom ? instead : beside

  const missing = (market: Market, { additions }: Pick<Grown, "additions">): number => {
    const amount = needs.find((need) => need.market === market)?.amount ?? 0
    const left = amount - unitsOf(additions.filter(({ toward }) => toward === market))
    return left > EPSILON ? left : 0
  }
  const isPartial = sum(MARKETS, (market) => missing(market, possible)) > 0
  const hold = holdGrowth(blueprint, situation, holdings, possible)
  const grown: Grown = isPartial && blueprint.spec.atomic ? { ...possible, ...NO_GROWTH } : possible
  const shortfall = sum(MARKETS, (market) => missing(market, grown))

  const arriving = holdings.unfilled.filter((gap) => !isStuck(gap))
  const unseen = holdings.outdatedGroups.some(({ settling }) => settling)
  const replaces = makesRoom || (shortfall === 0 && arriving.length === 0 && !unseen)
  const victims = replaces ? [...surplus, ...replaceable] : surplus
  const withdrawn = MARKETS.flatMap((market) => {
    const stuck = holdings.unfilled.filter((gap) => isStuck(gap) && gapToward(gap) === market)
    const growing = new Set(grown.additions.filter(({ toward }) => toward === market).map(({ offer }) => offer.zone))
    return stuckToWithdraw(stuck, missing(market, grown), growing)
  })

  const allGroups = [...holdings.groups, ...holdings.outdatedGroups]
  const staying = without(live, victims)
  const dissolved = allGroups.filter((state) => {
    if (staying.some(({ machine }) => machine.group === state.group.id)) return false
    return holdings.outdatedGroups.includes(state) ? replaces : isSpent(blueprint, state, grown)
  })
  const groups = allGroups.filter((state) => !dissolved.includes(state))
  const growth = withoutGroups(grown, dissolved)

  const removalPhase = makesRoom ? Phase.makeRoom : Phase.shrink
  const takeBacks = takeBackSteps([...withdrawn, ...surpluses.flatMap(({ unwanted }) => unwanted)], holdings.groups)
  const tidies = situation.key === undefined || (!!blueprint.spec.atomic && shortfall > 0)
  const actions: Action[] = [
    ...takeBacks.map((step) => ({ phase: Phase.makeRoom, step })),
    ...(hold ? [] : [...erectScaffolding(blueprint, view, growth), ...growth.actions]),
    // A group takes one change in a round, so a take-back puts its removals off to the next.
    ...removalSteps(
      victims.map(({ machine }) => machine),
      allGroups,
      dissolved,
    ).map((step) => ({
      phase: takeBacks.length > 0 ? Phase.shrink : removalPhase,
      step,
    })),
    ...(tidies && !hold ? strikeScaffolding(blueprint, view, growth, staying, groups) : []),
  ]

  const pending = sum(arriving, ({ units }) => units)
  const waiting =
    hold ??
    (pending > 0 ? `${counted(pending, "unit")} to start` : unseen ? "the old group's members to be listed" : undefined)
  const blocked =
    sum(surpluses, (each) => each.blocked) + (replaces ? holdings.outdated.length - replaceable.length : 0)
  return { actions, holdings, supply, needs, grown, victims, shortfall, blocked, waiting, ruledOut, zone }
}

function without(held: readonly Held[], removed: readonly Held[]): readonly Held[] {
  const gone = new Set(removed)
  return gone.size === 0 ? held : held.filter((each) => !gone.has(each))
}

function refuseReplacement({ outdated, outdatedGroups, replacements }: Holdings): void {
  if (outdated.length === 0 && !outdatedGroups.some(({ unfilled }) => unfilled.length > 0)) return
  const remedy = `To replace the running machines (${outdated.length}), pass allowReplace (--allow-replace)`
  throw refuse(
    "Unsupported",
    [...replacements].map(([field, reason]) => ({ field, message: `${reason}. ${remedy}` })),
  )
}

function needOf({ targets }: Blueprint, { own, unfilled }: Holdings, market: Market): Need {
  const arriving = unfilled.filter((gap) => gapToward(gap) === market && !isStuck(gap))
  const held = new Map<string, number>()
  const add = (zone: string | undefined, units: number): void =>
    void held.set(zone ?? "", (held.get(zone ?? "") ?? 0) + units)
  for (const { toward, machine, weight } of own) if (toward === market) add(machine.zone, weight)
  for (const { zone, units } of arriving) add(zone, units)
  return { market, held, amount: targets[market] - unitsToward(own, market) - sum(arriving, ({ units }) => units) }
}

/** Why growth must wait, if it must. */
function holdGrowth(
  { placement, shape }: Blueprint,
  { view }: Situation,
  holdings: Holdings,
  grown: Grown,
): string | undefined {
  if (grown.additions.length === 0) return undefined
  if (placement?.strategy === "cluster") {
    const lingering = view.machines.some(
      (machine) => machine.state === "terminating" && isIn(machine, placement) && !grown.zones.includes(machine.zone),
    )
    if (lingering) return "machines in another zone to leave the cluster group"
  }
  if (shape === "any" || typeof shape === "object") return undefined
  // The planner cannot keep a shape around members whose zones it does not know. The group that has them can.
  const unplaced = holdings.unfilled.filter((gap) => !isStuck(gap) && gap.zone === undefined)
  const elsewhere = grown.actions.some(
    ({ step }) => step.kind !== "update-group" || !unplaced.some(({ group }) => group.id === step.request.group.id),
  )
  const soon = holdings.groups.some(({ group, settling }) => settling && unplaced.some((gap) => gap.group === group))
  return elsewhere && soon ? "a group to show which zones it picked" : undefined
}

/** An empty group goes, unless the whole fleet is at zero and may grow back into it. */
function isSpent({ spec }: Blueprint, { group, members }: GroupState, grown: Grown): boolean {
  const update = grown.actions.find(
    ({ step }) => step.kind === "update-group" && step.request.group.id === group.id,
  )?.step
  const targets = [group.targets, ...(update?.kind === "update-group" ? [update.request.settings.targets] : [])]
  return spec.capacity.total > 0 && members.length === 0 && targets.every((each) => each.spot + each["on-demand"] === 0)
}

/** A group that is about to go needs no update, and no template. */
function withoutGroups(grown: Grown, dissolved: readonly GroupState[]): Grown {
  if (dissolved.length === 0) return grown
  const ids = new Set(dissolved.map(({ group }) => group.id))
  const actions = grown.actions.filter(({ step }) => step.kind !== "update-group" || !ids.has(step.request.group.id))
  const named = actions.flatMap(({ step }) => {
    if (step.kind === "update-group") return [step.request.settings.template]
    return step.kind === "create-group" || step.kind === "launch" ? [step.request.template] : []
  })
  return { ...grown, actions, templates: grown.templates.filter(({ name }) => named.includes(name)) }
}
