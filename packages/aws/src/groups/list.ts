import type { FleetData, FleetLaunchTemplateOverrides } from "@aws-sdk/client-ec2"
import type { CloudEffect, Group, Pool, Selector } from "@fleetkit/core/driver"
import * as Effect from "effect/Effect"
import { listSubnets } from "../resolve/subnets.ts"
import { filter, labelsOf } from "../tags.ts"
import { listTemplates } from "../templates/port.ts"
import type { Ec2 } from "../transport/connection.ts"
import { liveFleets } from "./fleets.ts"
import { stuckCapacity } from "./history.ts"
import { fulfilledOf, targetsOf } from "./targets.ts"

export function listGroups(ec2: Ec2, selector: Selector): CloudEffect<Group[]> {
  return Effect.flatMap(liveFleets(ec2, selector), (fleets) =>
    Effect.forEach(fleets, (fleet) => groupOf(ec2, fleet, selector), { concurrency: 8 }),
  )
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
