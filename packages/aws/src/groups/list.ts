import type { FleetData, FleetLaunchTemplateOverrides } from "@aws-sdk/client-ec2"
import type { CloudEffect, Group, Pool, Selector } from "@fleetkit/core/driver"
import * as Effect from "effect/Effect"
import { listSubnets } from "../resolve/subnets.ts"
import { filter, hasLabels, labelsOf } from "../tags.ts"
import { listTemplates } from "../templates/port.ts"
import type { Ec2 } from "../transport/connection.ts"
import { stuckCapacity } from "./history.ts"
import { fulfilledOf, targetsOf } from "./targets.ts"

const LIVE_STATES = ["submitted", "active", "modifying"]

/** DescribeFleets has no tag filter, so every live `maintain` fleet is read and matched here. */
export function listGroups(ec2: Ec2, selector: Selector): CloudEffect<Group[]> {
  return Effect.gen(function* () {
    const Filters = [filter("type", "maintain"), filter("fleet-state", ...LIVE_STATES)]
    const all = yield* ec2.list("DescribeFleets", { Filters, MaxResults: 1000 }, "Fleets")
    const own = all.filter(
      (fleet) => fleet.Type === "maintain" && isLive(fleet) && hasLabels(labelsOf(fleet.Tags), selector),
    )
    const fleets = [...new Map(own.map((fleet) => [fleet.FleetId, fleet])).values()]
    return yield* Effect.forEach(fleets, (fleet) => groupOf(ec2, fleet, selector), { concurrency: 8 })
  })
}

export function isLive({ FleetState }: FleetData): boolean {
  return LIVE_STATES.includes(FleetState ?? "")
}

function groupOf(ec2: Ec2, fleet: FleetData, selector: Selector): CloudEffect<Group> {
  return Effect.gen(function* () {
    const overrides = (fleet.LaunchTemplateConfigs ?? [])
      .flatMap(({ Overrides = [] }) => Overrides)
      .toSorted((a, b) => (a.Priority ?? Number.MAX_VALUE) - (b.Priority ?? Number.MAX_VALUE))
    const pools = yield* poolsOf(ec2, overrides)
    const maxPrice = Number(overrides[0]?.MaxPrice)
    return {
      id: fleet.FleetId ?? "",
      labels: labelsOf(fleet.Tags),
      template: yield* templateName(ec2, fleet, selector),
      pools,
      targets: targetsOf(fleet),
      ...(maxPrice > 0 && { maxPrice }),
      fulfilled: fulfilledOf(fleet),
      stuck: yield* stuckCapacity(ec2, fleet, pools),
    }
  })
}

/** A fleet made with a template's name may report only its id. */
function templateName(ec2: Ec2, fleet: FleetData, selector: Selector): CloudEffect<string> {
  const { LaunchTemplateName, LaunchTemplateId = "" } =
    fleet.LaunchTemplateConfigs?.[0]?.LaunchTemplateSpecification ?? {}
  if (LaunchTemplateName) return Effect.succeed(LaunchTemplateName)
  return Effect.map(
    listTemplates(ec2, selector),
    (templates) => templates.find(({ id }) => id === LaunchTemplateId)?.name ?? LaunchTemplateId,
  )
}

/** Likewise, a pool may report only its subnet. */
function poolsOf(ec2: Ec2, overrides: readonly FleetLaunchTemplateOverrides[]): CloudEffect<Pool[]> {
  const unplaced = new Set(overrides.flatMap((each) => (!each.AvailabilityZone && each.SubnetId) || []))
  const lookUp = unplaced.size === 0 ? Effect.succeed([]) : listSubnets(ec2, [filter("subnet-id", ...unplaced)])
  return Effect.map(lookUp, (subnets) =>
    overrides.map(({ InstanceType = "", AvailabilityZone, SubnetId, WeightedCapacity = 1 }) => ({
      type: InstanceType,
      zone: AvailabilityZone || (subnets.find((each) => each.SubnetId === SubnetId)?.AvailabilityZone ?? ""),
      ...(SubnetId && { subnet: SubnetId }),
      weight: WeightedCapacity,
    })),
  )
}
