import type { NodeState } from "@fleetkit/core"
import type { Machine, NodePort } from "@fleetkit/core/driver"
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
    list(selector) {
      const filter = labelFilter(selector)
      if (filter === undefined) return Effect.succeed([])
      return inEveryZone(compute, (zone) =>
        Effect.map(compute.list("instances.list", { zone, ...(filter && { filter }) }), (instances) =>
          instances.map((instance) => toMachine(instance, zone, compute.project)),
        ),
      )
    },
  }
}

function toMachine(instance: Instance, zone: string, project: string): Machine {
  const creator = instance.metadata?.items?.find(({ key }) => key === "created-by")?.value
  const [policy] = instance.resourcePolicies ?? []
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
    ...(policy && { placement: { name: nameIn(policy), ...(partition && { partition }) } }),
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
