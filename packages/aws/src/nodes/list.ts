import type { Filter, Instance, InstanceStateName } from "@aws-sdk/client-ec2"
import type { NodePlacement, NodeState } from "@fleetkit/core"
import type { CloudEffect, Machine } from "@fleetkit/core/driver"
import * as Effect from "effect/Effect"
import { labelsOf } from "../tags.ts"
import type { Ec2 } from "../transport/connection.ts"

const STATES: Readonly<Record<InstanceStateName, NodeState>> = {
  pending: "pending",
  running: "running",
  stopping: "stopped",
  stopped: "stopped",
  "shutting-down": "terminating",
  terminated: "terminated",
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
  // EC2 gives the machines of instant fleets a fleet id too, but only they carry a journal record's number.
  const group = labels["fleetkit-record"] === undefined ? labels["aws:ec2:fleet-id"] : undefined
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

function placementOf({ Placement = {} }: Instance): NodePlacement | undefined {
  const { GroupId: id, GroupName: name, PartitionNumber: partition } = Placement
  return id || name ? { ...(id && { id }), ...(name && { name }), ...(partition ? { partition } : {}) } : undefined
}
