import { byText, groupBy, unique } from "../../base/lists.ts"
import { roundForDisplay, sum } from "../../base/numbers.ts"
import { plural } from "../../base/words.ts"
import { type Market, MARKETS } from "../../model/machine.ts"
import type { Drift, Plan, PlannedMachines, PlannedMarket, PlanStep, Replaceable } from "../../model/plan.ts"
import { REASONS } from "../../model/reasons.ts"
import { launchSettingsOf } from "../../state/group-settings.ts"
import { Mark } from "../../state/marks.ts"
import { showStep, type Step, victimsOf } from "../../state/step.ts"
import type { View } from "../../state/view.ts"
import { isFallback, unitsOf } from "../add/allocation.ts"
import type { Draft } from "../assemble.ts"
import { arrivingToward, isAmong, unitsOfGaps, unitsToward, weighBySpec, without } from "../inventory/inventory.ts"
import { reasonsToGo } from "../reasons.ts"
import { isTypeList } from "../resolve/candidates.ts"
import type { ResolvedSpec } from "../resolve/resolved-spec.ts"
import { zonesLeftOut } from "./choice-warnings.ts"
import { plannedChoices } from "./choices.ts"
import { plannedCost } from "./cost.ts"
import { plannedSurvival, unsurvived } from "./survival.ts"
import { draftWarnings } from "./warnings.ts"

export interface PlanContext extends Pick<Plan, "cloud" | "region" | "account" | "allowReplace"> {
  /** What an interrupted run left open. The draft takes them as done. */
  readonly inherited: readonly Step[]
  readonly view: View
  readonly now: number
}

export function explain(
  resolved: ResolvedSpec,
  planned: Draft,
  { inherited, view, now, ...context }: PlanContext,
): Plan {
  const cost = plannedCost(resolved, planned)
  const choices = plannedChoices(resolved, planned)
  const survival = plannedSurvival(resolved, planned)
  const leftOut = zonesLeftOut(resolved, planned)
  const acquired = planned.inventory.others.filter(({ machine }) => machine.labels[Mark.key] !== undefined)
  const ended = new Set(inherited.flatMap(victimsOf).map(({ id }) => id))
  const inheritedUnits = sum(
    view.machines.filter(({ id }) => ended.has(id)),
    weighBySpec(resolved),
  )
  return {
    format: "fleetkit-plan",
    version: 1,
    ...context,
    owner: resolved.fleet.owner,
    spec: resolved.spec as Plan["spec"],
    basis: { revision: resolved.recipe.labels[Mark.revision] ?? "", groups: unique(view.groups.map(launchSettingsOf)) },
    shape: resolved.shape,
    zones: resolved.shapeRules.oneZone
      ? planned.addPlan.zones
      : resolved.zones.map(({ name }) => name).filter((name) => !leftOut.includes(name)),
    unit: resolved.unit,
    markets: MARKETS.map((market) => plannedMarket(resolved, planned, market)),
    machines: plannedMachines(planned),
    ...(choices.length > 0 && { choices }),
    shortfall: roundForDisplay(planned.shortfall),
    ...(survival && { survival }),
    ...(cost && { cost }),
    steps: [
      ...inherited.map((step) => showStep(step, true)),
      ...planned.actions.toSorted((a, b) => a.phase - b.phase).map(({ step }) => showStep(step)),
      ...(planned.deferred.machines > 0 ? [deferredStep(planned.deferred.machines)] : []),
    ],
    removes: {
      machines: planned.victims.length + planned.deferred.machines + ended.size,
      units: roundForDisplay(sum(planned.victims, ({ weight }) => weight) + planned.deferred.units + inheritedUnits),
    },
    drift: driftOf(planned),
    replaceable: replaceableIn(resolved, planned, now),
    rejected: resolved.rejected,
    warnings: [
      ...resolved.warnings,
      ...unsurvived(resolved.spec, survival),
      ...draftWarnings(resolved, planned),
      ...(planned.waiting ? [`The fleet is waiting for ${planned.waiting}, and more steps may follow.`] : []),
      ...(acquired.length > 0
        ? [`The fleet also has ${plural(acquired.length, "acquired machine")}, counted in its cost and limits.`]
        : []),
      ...(cost ? [] : [noPrices(resolved)]),
    ],
  }
}

function deferredStep(machines: number): PlanStep {
  const summary = `Remove up to ${plural(machines, "machine")}, chosen once those that are starting are listed`
  return { action: "remove", resource: "machines", summary }
}

function noPrices({ spec }: ResolvedSpec): string {
  const order = isTypeList(spec.machines)
    ? "taken in the listed order"
    : "ranked by an estimate from their vCPUs, memory and GPUs"
  return `Some prices are unknown, so no cost is shown. Types without a price are ${order}.`
}

function plannedMarket(
  { targets }: ResolvedSpec,
  { inventory, addPlan, victims }: Draft,
  market: Market,
): PlannedMarket {
  const target = targets[market]
  const current = unitsToward([...inventory.own, ...inventory.predecessors, ...inventory.outdated], market)
  const arriving = unitsOfGaps(arrivingToward(inventory, market))
  const base = current - unitsToward(victims, market) + arriving
  const capacityRequests = addPlan.capacityRequests.filter(({ toward }) => toward === market)
  const planned = base + unitsOf(capacityRequests.flatMap(({ additions }) => additions))
  // Where exact launches top up after a wide one, they take up its overshoot, and leave less than a machine of their own.
  const heaviest = Math.max(
    0,
    ...capacityRequests.flatMap(({ maxUnits, additions }) => [
      maxUnits - unitsOf(additions),
      ...additions.map(({ offer }) => offer.weight),
    ]),
  )
  const isRange = capacityRequests.some(({ maxUnits, additions }) => maxUnits !== unitsOf(additions))
  const most =
    isRange && capacityRequests.length > 1
      ? target + heaviest
      : base + sum(capacityRequests, ({ maxUnits }) => maxUnits)
  return {
    market,
    target,
    current: roundForDisplay(current),
    planned: roundForDisplay(planned),
    maxOvershoot: roundForDisplay(Math.max(0, Math.max(most, planned) - target)),
  }
}

function plannedMachines({ inventory, addPlan, victims }: Draft): PlannedMachines[] {
  type Row = { -readonly [Field in keyof PlannedMachines]: PlannedMachines[Field] }
  const rows = new Map<string, Row>()
  const rowFor = (
    { market, type, zone }: Pick<Row, "market" | "type" | "zone">,
    weight: number,
    fallback: boolean,
    reservation: string | undefined,
    price: number | undefined,
  ): Row => {
    const key = `${market} ${type} ${zone} ${fallback} ${reservation}`
    let row = rows.get(key)
    if (!row) {
      row = { market, type, zone, weight, kept: 0, added: 0, removed: 0, exact: true }
      if (fallback) row.fallback = true
      if (reservation !== undefined) row.reservation = reservation
      if (price !== undefined) row.price = price
      rows.set(key, row)
    }
    return row
  }

  const isLeaving = isAmong(victims)
  for (const item of [...inventory.own, ...inventory.predecessors, ...inventory.outdated]) {
    const { machine, weight, toward, price } = item
    rowFor(machine, weight, toward !== machine.market, machine.reservation, price)[
      isLeaving(item) ? "removed" : "kept"
    ]++
  }
  for (const { additions, exact } of addPlan.capacityRequests)
    for (const addition of additions) {
      const { offer, count, reservation } = addition
      const row = rowFor(offer, offer.weight, isFallback(addition), reservation?.id, offer.price)
      row.added += count
      row.exact &&= exact
    }
  return [...rows].sort(([a], [b]) => byText(a, b)).map(([, row]) => row)
}

function driftOf({ inventory, victims }: Draft): Drift[] {
  const drifted = [...inventory.own, ...inventory.predecessors].filter(({ drift }) => drift)
  return [...groupBy(without(drifted, victims), ({ drift }) => drift ?? "")].map(([reason, items]) => ({
    reason,
    ids: items.map(({ machine }) => machine.id),
  }))
}

function replaceableIn(resolved: ResolvedSpec, { inventory, budget, victims }: Draft, now: number): Replaceable[] {
  const isLeaving = isAmong(victims)
  const staying = reasonsToGo(resolved, inventory, now, budget).filter(({ item }) => !isLeaving(item))
  const byReason = groupBy(staying, ({ reasons }) => reasons[0])
  return REASONS.flatMap((reason) => {
    const ids = byReason.get(reason)?.map(({ item }) => item.machine.id)
    return ids ? [{ reason, ids }] : []
  })
}
