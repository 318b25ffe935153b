import { groupBy } from "../base/lists.ts"
import { EPSILON, sum } from "../base/numbers.ts"
import type { Group, Targets } from "../driver/groups.ts"
import type { Machine } from "../driver/nodes.ts"
import { MARKETS } from "../model/machine.ts"
import { hasLabels, Mark } from "../state/marks.ts"
import type { LaunchStep } from "../state/step.ts"
import { isLive, type Listing, type View } from "../state/view.ts"
import type { Change, OpenStep } from "./record.ts"

/** Corrects a listing by the changes that it may not show yet. A machine listed as dead is dead, whatever they say. */
export function overlay(
  listing: Listing,
  changes: readonly (Change & { readonly at?: number })[],
  open: readonly OpenStep[] = [],
): View {
  const machines = byId(listing.machines)
  let listedMachines: Map<string, Machine> | undefined
  const listedGroups = byId(listing.groups)
  const resources = {
    group: new Map(listedGroups),
    template: byId(listing.templates),
    placement: byId(listing.placements),
  }
  const ended = new Map<string, "terminating" | "terminated">()
  const doubtful = new Set<string>()
  const changedGroups = new Set<string>()
  const goneGroups = new Set<string>()

  for (const change of changes) {
    switch (change.kind) {
      case "launched":
        for (const machine of change.machines)
          if (!machines.has(machine.id))
            machines.set(machine.id, { ...launchTime(change.at), ...machine, labels: change.labels })
        break
      case "adopted":
        for (const machine of change.machines) {
          const listed = (listedMachines ??= byId(listing.machines)).get(machine.id)
          const isShown = listed && hasLabels(listed.labels, change.marks)
          const labels = isShown ? listed.labels : { ...machine.labels, ...change.marks }
          machines.set(machine.id, { ...(listed ?? machine), labels })
        }
        break
      case "disowned":
        for (const id of change.ids) machines.delete(id)
        break
      case "ended":
        for (const id of change.ids) if (ended.get(id) !== "terminated") ended.set(id, change.state)
        break
      case "doubtful":
        for (const id of change.ids) doubtful.add(id)
        break
      case "group": {
        const { group, withdrawn } = change
        // Should the targets go back up, this listing could not be told from a fresh one, and its refusals would be old.
        if (withdrawn && hasTargets(listedGroups.get(group.id), withdrawn)) listedGroups.delete(group.id)
        changedGroups.add(group.id)
        resources.group.set(group.id, { ...freshPart(listedGroups.get(group.id), group), ...group })
        break
      }
      case "template":
        resources.template.set(change.template.id, change.template)
        break
      case "placement":
        resources.placement.set(change.group.id, change.group)
        break
      case "gone":
        resources[change.resource].delete(change.id)
        if (change.resource === "group") goneGroups.add(change.id)
    }
  }

  for (const { leaving = [] } of listing.groups)
    for (const id of leaving) if (!ended.has(id)) ended.set(id, "terminating")
  const corrected = (machine: Machine): Machine => {
    const state =
      ended.get(machine.id) ?? (isLive(machine) && goneGroups.has(machine.group ?? "") ? "terminating" : undefined)
    return state === undefined || machine.state === "terminated" ? machine : { ...machine, state }
  }
  // A placement group that was full has room once the machines that are leaving it have gone.
  const isMakingRoom = listing.machines.some(
    ({ id, state, placement }) => placement && state !== "terminated" && (state === "terminating" || ended.has(id)),
  )
  const stillStuck = (group: Group): Group => ({
    ...group,
    stuck: group.stuck.filter(
      ({ member, refusal }) => !(member && ended.has(member.id)) && !(isMakingRoom && refusal.kind === "limit"),
    ),
  })
  return {
    machines: [...machines.values()].map(corrected),
    groups: [...resources.group.values()].filter(({ id }) => !goneGroups.has(id)).map(stillStuck),
    templates: [...resources.template.values()],
    placements: [...resources.placement.values()],
    changedGroups,
    doubtful,
    unreachable: listing.unreachable,
    promised: launchesInSight(listing, open).flatMap(({ step, missing }) =>
      missing > 0 ? [{ request: step.request, amount: missing }] : [],
    ),
  }
}

const launchTime = (at: number | undefined): Pick<Machine, "launchedAt"> =>
  at === undefined ? {} : { launchedAt: new Date(at).toISOString() }

/** What a listing shows of an open launch, and the amount that it does not. */
export interface LaunchInSight {
  readonly step: OpenStep & LaunchStep
  readonly machines: readonly Machine[]
  readonly missing: number
}

export function launchesInSight(listing: Pick<Listing, "machines">, open: readonly OpenStep[]): LaunchInSight[] {
  const launches = open.filter((step) => step.kind === "launch")
  const numbers = new Set(launches.map(({ request }) => request.labels[Mark.record]))
  const suspects = launches.length > 0 ? listing.machines.filter(({ labels }) => numbers.has(labels[Mark.record])) : []
  const byNumber = groupBy(suspects, ({ labels }) => labels[Mark.record])
  return launches.map((step) => {
    const { labels, pools, market, amount } = step.request
    // Version 1 gave all the launches of a round one number, so the pools must match too.
    const weightOf = (machine: Machine): number =>
      machine.labels[Mark.epoch] === labels[Mark.epoch] && machine.market === market
        ? (pools.find(({ type, zone }) => type === machine.type && zone === machine.zone)?.weight ?? 0)
        : 0
    const machines = (byNumber.get(labels[Mark.record]) ?? []).filter((machine) => weightOf(machine) > 0)
    const missing = amount - sum(machines, weightOf)
    return { step, machines, missing: missing > EPSILON ? missing : 0 }
  })
}

function byId<A extends { readonly id: string }>(items: readonly A[]): Map<string, A> {
  const map = new Map<string, A>()
  for (const item of items) map.set(item.id, item)
  return map
}

function hasTargets(group: Group | undefined, targets: Targets): group is Group {
  return group !== undefined && MARKETS.every((market) => group.targets[market] === targets[market])
}

/** What a listing says about a group's progress counts only if it has caught up with the group's targets and pools. */
function freshPart(
  listed: Group | undefined,
  { targets, pools }: Pick<Group, "targets" | "pools">,
): Pick<Group, "stuck" | "fulfilled"> {
  if (!hasTargets(listed, targets)) return { stuck: [] }
  const listedPools = new Set(listed.pools.map(({ type, zone, subnet }) => `${type} ${zone} ${subnet}`))
  if (!pools.every(({ type, zone, subnet }) => listedPools.has(`${type} ${zone} ${subnet}`))) return { stuck: [] }
  return { stuck: listed.stuck, ...(listed.fulfilled && { fulfilled: listed.fulfilled }) }
}
