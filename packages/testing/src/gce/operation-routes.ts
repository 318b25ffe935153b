import type { Machine } from "../model/types.ts"
import { link, type Scope, timestamp, zoneOf } from "./links.ts"
import { found, readRoutes, type View } from "./lists.ts"
import { memberPath } from "./project.ts"
import { actionsOf, type Call, type Route } from "./route.ts"

const resources = { global: "globalOperations", regions: "regionOperations", zones: "zoneOperations" }

const preemption = (machine: Machine, now: number): View => {
  const name = `systemevent-${machine.id}`
  const time = timestamp(machine.endedAt ?? now)
  return {
    kind: "compute#operation",
    id: machine.id,
    name,
    zone: link(`zones/${machine.zone}`),
    operationType: "compute.instances.preempted",
    targetLink: link(memberPath(machine)),
    targetId: machine.id,
    status: "DONE",
    statusMessage: "Instance was preempted.",
    user: "system",
    progress: 100,
    insertTime: time,
    startTime: time,
    endTime: time,
    selfLink: link(`zones/${machine.zone}/operations/${name}`),
  }
}

const list = ({ project, operations }: Call, scope: Scope): View[] => {
  const zone = zoneOf(scope)
  const machines = zone ? project.regionOf(scope).machines.values() : []
  const preempted = machines.filter((each) => each.zone === zone && each.endReason === "preempted" && !each.hidden)
  return [...operations.list(scope), ...preempted.map((machine) => preemption(machine, project.world.now()))]
}

const poll = ({ operations, scope, name }: Call): View | undefined => operations.poll(scope, name)

export const operationRoutes: Route[] = [
  ...readRoutes({ name: "operations", kind: "compute#operation", resources, list, get: poll }),
  { on: "POST operations/*/wait", actions: actionsOf(resources)("wait"), read: (call) => found(poll(call), call.path) },
]
