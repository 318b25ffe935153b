import type { Filter, Instance, InstanceStateName } from "@aws-sdk/client-ec2"
import type { Labels, NodePlacement, NodeState } from "@fleetkit/core"
import { type CloudEffect, type Machine, Mark, type Selector } from "@fleetkit/core/driver"
import * as Effect from "effect/Effect"
import { memberships } from "../groups/fleets.ts"
import { labelsOf, tagFilters } from "../tags.ts"
import type { Ec2 } from "../transport/connection.ts"

const STATES: Readonly<Record<InstanceStateName, NodeState>> = {
  pending: "pending",
  running: "running",
  stopping: "stopped",
  stopped: "stopped",
  "shutting-down": "terminating",
  terminated: "terminated",
}

/** EC2 tags a member with its fleet. Where that tag is missing, as in emulators, the fleets themselves are asked. */
export function listNodes(ec2: Ec2, selector: Selector): CloudEffect<Machine[]> {
  const isUnclaimed = ({ group, labels, state }: Machine): boolean =>
    group === undefined && Mark.fleet in labels && !isPlain(labels) && (state === "pending" || state === "running")
  return Effect.gen(function* () {
    const machines = yield* listMachines(ec2, tagFilters(selector))
    if (!machines.some(isUnclaimed)) return machines
    const fleetOf = yield* memberships(ec2, selector)
    return machines.map((machine) => {
      const group = fleetOf.get(machine.id)
      return group === undefined ? machine : { ...machine, group }
    })
  })
}

export function listMachines(ec2: Ec2, Filters: Filter[]): CloudEffect<Machine[]> {
  return Effect.map(ec2.list("DescribeInstances", { Filters, MaxResults: 1000 }, "Reservations"), (reservations) => {
    // A machine that changes while the pages are read can be on two of them.
    const instances = reservations.flatMap(({ Instances = [] }) => Instances)
    return [...new Map(instances.map((instance) => [instance.InstanceId, instance])).values()].map(machineOf)
  })
}

function machineOf(instance: Instance): Machine {
  const { CapacityReservationId, PrivateIpAddress, PublicIpAddress } = instance
  const labels = labelsOf(instance.Tags)
  const group = isPlain(labels) ? undefined : labels["aws:ec2:fleet-id"]
  const placement = placementOf(instance)
  return {
    id: instance.InstanceId ?? "",
    type: instance.InstanceType ?? "",
    zone: instance.Placement?.AvailabilityZone ?? "",
    market: instance.InstanceLifecycle === "spot" ? "spot" : "on-demand",
    state: STATES[instance.State?.Name ?? "pending"] ?? "pending",
    ...(group && { group }),
    ...(placement && { placement }),
    ...(CapacityReservationId && { reservation: CapacityReservationId }),
    ...(PrivateIpAddress && { privateAddress: PrivateIpAddress }),
    ...(PublicIpAddress && { publicAddress: PublicIpAddress }),
    labels,
  }
}

/** EC2 gives the machines of instant fleets a fleet id too, but only they carry a journal record's number. */
function isPlain(labels: Labels): boolean {
  return Mark.record in labels
}

function placementOf({ Placement = {} }: Instance): NodePlacement | undefined {
  const { GroupId: id, GroupName: name, PartitionNumber: partition } = Placement
  return id || name ? { ...(id && { id }), ...(name && { name }), ...(partition ? { partition } : {}) } : undefined
}
