import type { NodeState } from "@fleetkit/core"
import type { CloudEffect, Machine, NodePort, Selector } from "@fleetkit/core/driver"
import * as Effect from "effect/Effect"
import { type Compute, inEveryZone } from "../api/compute.ts"
import { nameIn, withinProject } from "../api/links.ts"
import type { Instance } from "../api/methods.ts"
import { labelFilter } from "../labels.ts"
import { reservationOf } from "../reservations.ts"
import { isSpot } from "../templates/source.ts"
import { launch } from "./launch.ts"
import { terminate } from "./terminate.ts"

export function nodePort(compute: Compute): NodePort {
  return {
    capabilities: { maxPools: 1, maxMachines: 5000 },
    launch: (request) => launch(compute, request),
    terminate: (request) => terminate(compute, request),
    list: (selector) => list(compute, selector),
  }
}

function list(compute: Compute, selector: Selector): CloudEffect<readonly Machine[]> {
  return Effect.gen(function* () {
    const filter = labelFilter(selector)
    if (filter === undefined) return []
    const instances = yield* inEveryZone(compute, (zone) =>
      compute.list("instances.list", { zone, ...(filter && { filter }) }),
    )
    // A VM lists its schedules beside its placement policy, with nothing to tell them apart.
    const hasPolicies = instances.some(({ resourcePolicies }) => resourcePolicies?.length)
    const policies = hasPolicies ? yield* compute.list("resourcePolicies.list", { region: compute.region }) : []
    const schedules = new Set(policies.flatMap((policy) => (policy.groupPlacementPolicy ? [] : [policy.name ?? ""])))
    return instances.map((instance) => toMachine(instance, compute.project, schedules))
  })
}

function toMachine(instance: Instance, project: string, schedules: ReadonlySet<string>): Machine {
  const zone = nameIn(instance.zone)
  const creator = instance.metadata?.items?.find(({ key }) => key === "created-by")?.value
  const policy = instance.resourcePolicies?.map(nameIn).find((name) => !schedules.has(name))
  const partition = instance.resourceStatus?.scheduling?.availabilityDomain
  const reservation = reservationOf(instance, zone, project)
  const [nic] = instance.networkInterfaces ?? []
  const publicAddress = nic?.accessConfigs?.[0]?.natIP
  return {
    id: instance.name ?? "",
    type: nameIn(instance.machineType),
    zone,
    market: isSpot(instance) ? "spot" : "on-demand",
    state: stateOf(instance),
    labels: instance.labels ?? {},
    ...(creator?.includes("/instanceGroupManagers/") && { group: withinProject(creator) }),
    ...(policy && { placement: { name: policy, ...(partition && { partition }) } }),
    ...(reservation && { reservation }),
    ...(nic?.networkIP && { privateAddress: nic.networkIP }),
    ...(publicAddress && { publicAddress }),
  }
}

/** TERMINATED means stopped: a deleted VM is not listed at all. STOPPING precedes both, so in doubt the VM is still there. */
function stateOf({ status, resourceStatus }: Instance): NodeState {
  if (status === "RUNNING") return "running"
  if (resourceStatus?.shutdownDetails?.targetState === "DELETED") return "terminating"
  return /STOP|SUSPEND|TERMINATED|DEPROVISIONING/.test(String(status)) ? "stopped" : "pending"
}
