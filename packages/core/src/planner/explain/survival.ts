import { byText } from "../../base/lists.ts"
import { roundForDisplay, sum } from "../../base/numbers.ts"
import type { Node } from "../../model/machine.ts"
import type { FleetSpec } from "../../model/spec.ts"
import type { PlannedSurvival, Survival } from "../../model/survival.ts"
import { capacityWords } from "../../model/unit.ts"
import { isWorking } from "../../state/view.ts"
import type { Addition } from "../add/allocation.ts"
import type { Draft } from "../assemble.ts"
import { withAdditions } from "../cover/choices.ts"
import { draft } from "../draft.ts"
import { domainOf, Exposure, exposureOf } from "../inventory/exposure.ts"
import { type Inventory, type InventoryItem, without } from "../inventory/inventory.ts"
import { usageOf } from "../inventory/limits.ts"
import { firstRoundOfNewFleet } from "../inventory/round-input.ts"
import { marketTargets, type ResolvedSpec } from "../resolve/resolved-spec.ts"
import { survivalRules } from "../resolve/survival.ts"

const serving = ({ own, predecessors, outdated }: Inventory): InventoryItem[] => [
  ...own,
  ...predecessors,
  ...outdated.filter(({ machine }) => isWorking(machine)),
]

function survivalOf(exposure: Exposure): Survival {
  const [worst] = [...exposure.domains].sort(([a, first], [b, second]) => second - first || byText(a, b))
  return {
    loss: exposure.rules.loss,
    ...(worst && { worst: worst[0] }),
    left: roundForDisplay(exposure.left()),
    shortfall: roundForDisplay(exposure.deficit),
  }
}

/** How the machines that work now would survive. */
export function currentSurvival({ survival }: ResolvedSpec, inventory: Inventory): Survival | undefined {
  return survival && survivalOf(exposureOf(survival, serving(inventory)))
}

/** The same for a caller that has only the spec, and the machines that count toward it. */
export function survivalOfNodes(spec: FleetSpec, nodes: readonly Node[]): Survival | undefined {
  const rules = survivalRules(spec, marketTargets(spec))
  if (!rules) return undefined
  const exposure = new Exposure(rules)
  for (const node of nodes) {
    const { fallback, market, zone, weight } = node
    exposure.add({ toward: fallback ? "spot" : market, zone, domain: domainOf(rules, node), weight })
  }
  return survivalOf(exposure)
}

export function plannedSurvival(resolved: ResolvedSpec, planned: Draft): PlannedSurvival | undefined {
  const { survival, spec } = resolved
  if (!survival) return undefined
  const { inventory, victims, budget } = planned
  const staying = without(serving(inventory), victims)
  const exposure = withAdditions(exposureOf(survival, staying, inventory.arriving), purchaseOf(planned))
  const bare = draft({ ...resolved, survival: undefined, spec: { ...spec, limits: {} } }, firstRoundOfNewFleet(budget))
  const usd = (usageOf(resolved, staying, inventory.arriving).usd ?? NaN) + purchaseUsd(planned) - purchaseUsd(bare)
  return {
    ...survivalOf(exposure),
    coverUnits: roundForDisplay(Math.max(0, exposure.total - survival.total)),
    ...(!Number.isNaN(usd) && { coverHourlyUsd: roundForDisplay(Math.max(0, usd)) }),
  }
}

const purchaseOf = ({ addPlan }: Draft): Addition[] => addPlan.capacityRequests.flatMap(({ additions }) => additions)
const purchaseUsd = (planned: Draft): number =>
  sum(purchaseOf(planned), ({ offer, count }) => (offer.price ?? NaN) * count)

/** Says by how much a fleet fails its `survive`, if it does. */
export function unsurvived(spec: FleetSpec, survival: Survival | undefined): string[] {
  if (!survival || survival.shortfall === 0) return []
  const { loss, worst, left, shortfall } = survival
  const cause = worst === undefined ? "it has" : `losing ${worst} would leave`
  return [
    `The fleet does not survive the loss of a ${loss}: ${cause} ${capacityWords(spec, left)}, which is ${shortfall} under its total.`,
  ]
}
