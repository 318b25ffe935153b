import type { Marking } from "../driver/adoption.ts"
import type { LaunchResult, Termination } from "../driver/nodes.ts"
import { MARKETS } from "../model/machine.ts"
import { settingsOf } from "../state/group-settings.ts"
import type { AdoptStep, LaunchStep } from "../state/step.ts"
import type { Change, OpenStep } from "./record.ts"

/** What a step changes if it goes as asked. `id` names whatever it creates. */
export function expectedChanges(step: OpenStep, id: string): Change[] {
  const ending = (machines: readonly { id: string }[]): Change[] =>
    endChanges(machines.map((each) => ({ id: each.id, outcome: "terminating" })))
  switch (step.kind) {
    case "launch": {
      const { amount, pools, market } = step.request
      const [{ type, zone, weight } = { type: "", zone: "", weight: Infinity }] = pools
      const machine = (_: unknown, index: number) => ({
        id: `${id}-${index}`,
        type,
        zone,
        market,
        state: "pending" as const,
      })
      return launchChanges(step, Array.from({ length: Math.ceil(amount / weight) }, machine))
    }
    case "terminate":
      return ending(step.machines)
    case "adopt":
      return [{ kind: "adopted", marks: step.marks, machines: step.machines }]
    case "disown":
      return [{ kind: "disowned", ids: step.machines.map((machine) => machine.id) }]
    case "create-template":
      return [{ kind: "template", template: { id, name: step.request.name, labels: step.request.labels } }]
    case "create-placement":
      return [{ kind: "placement", group: { id, ...step.request } }]
    case "create-group":
      return [{ kind: "group", group: { id, labels: step.request.labels, ...settingsOf(step.request) } }]
    case "update-group": {
      const { group, settings } = step.request
      const isLowered = MARKETS.some((market) => settings.targets[market] < group.targets[market])
      const after = { id: group.id, labels: group.labels, ...settings }
      return [{ kind: "group", group: after, ...(isLowered && { withdrawn: group.targets }) }]
    }
    case "remove-members":
    case "take-back":
      return [
        { kind: "group", group: { ...step.request.group, targets: step.request.targets } },
        ...ending(step.request.machines),
      ]
    case "remove-group":
      return [{ kind: "gone", resource: "group", id: step.group.id }, ...ending(step.machines)]
    case "remove-template":
      return [{ kind: "gone", resource: "template", id: step.template.id }]
    case "remove-placement":
      return [{ kind: "gone", resource: "placement", id: step.group.id }]
  }
}

export function launchChanges({ request }: LaunchStep, machines: LaunchResult["machines"]): Change[] {
  const { id, name, partition } = request.recipe.placement ?? {}
  const placed = name && { placement: { name, ...(id !== undefined && { id }), ...(partition && { partition }) } }
  if (machines.length === 0) return []
  return [
    {
      kind: "launched",
      labels: request.labels,
      machines: placed ? machines.map((machine) => ({ ...placed, ...machine })) : machines,
    },
  ]
}

export function adoptionChanges({ marks, machines }: AdoptStep, markings: readonly Marking[]): Change[] {
  const marked = new Set(markings.flatMap(({ id, outcome }) => (outcome === "marked" ? [id] : [])))
  return marked.size > 0 ? [{ kind: "adopted", marks, machines: machines.filter(({ id }) => marked.has(id)) }] : []
}

/** The machines whose marks a change puts on or takes off. */
export function remarkedBy(change: Change): readonly string[] {
  if (change.kind === "disowned") return change.ids
  return change.kind === "adopted" ? change.machines.map(({ id }) => id) : []
}

/** The machines that these changes take out of the fleet, and do not bring back. */
export function disownedIn(changes: readonly Change[]): Set<string> {
  const ids = new Set<string>()
  for (const change of changes)
    for (const id of remarkedBy(change)) ids[change.kind === "disowned" ? "add" : "delete"](id)
  return ids
}

export function endChanges(terminations: readonly Termination[]): Change[] {
  const idsOf = (...outcomes: Termination["outcome"][]): string[] =>
    terminations.filter(({ outcome }) => outcomes.includes(outcome)).map(({ id }) => id)
  const changes = [
    { kind: "ended", state: "terminating", ids: idsOf("terminating") },
    { kind: "ended", state: "terminated", ids: idsOf("terminated", "gone") },
  ] as const
  return changes.filter(({ ids }) => ids.length > 0)
}

/**
 * The first result that is still needed, and all after it. Writers' clocks differ, so a later result can look older: by
 * dates alone, an adoption could outlast the disowning that followed it.
 */
export function fromFirst<Result>(recent: readonly Result[], isNeeded: (result: Result) => boolean): Result[] {
  const first = recent.findIndex(isNeeded)
  return first < 0 ? [] : recent.slice(first)
}
