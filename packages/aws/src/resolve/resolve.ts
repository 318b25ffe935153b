import type { AwsBlock, FleetSpec, PlacementQuery, Problem } from "@fleetkit/core"
import { type CloudEffect, refuse, type Resolution } from "@fleetkit/core/driver"
import * as Effect from "effect/Effect"
import { conflictsWithFleet } from "../templates/derive.ts"
import type { Source, TemplateReader, UserTemplate } from "../templates/source.ts"
import type { Ec2 } from "../transport/connection.ts"
import type { Finding } from "./finding.ts"
import { labelProblems } from "./labels.ts"
import { findReservations } from "./reservations.ts"
import { findImpliedSubnets, findSubnets } from "./subnets.ts"

const LOWEST_MAX_PRICE = 0.001
const CONCURRENTLY = { concurrency: "unbounded" } as const

export function resolve(ec2: Ec2, readTemplate: TemplateReader, spec: FleetSpec): CloudEffect<Resolution> {
  return Effect.gen(function* () {
    const { aws, labels = {} } = spec
    if (!aws) {
      const message = "is missing. A fleet on AWS needs at least `aws: { launchTemplate: { name } }`."
      return yield* Effect.fail(refuse("InvalidSpec", [{ field: "aws", message }]))
    }
    const [lookup, named] = yield* Effect.all(
      [findTemplate(readTemplate, aws), aws.subnets ? findSubnets(ec2, aws.subnets) : Effect.undefined],
      CONCURRENTLY,
    )
    const template = lookup.found
    const data = template?.data ?? {}
    const cannot = unsupported(spec, data)
    const problems = [...cannot, ...(lookup.problems ?? []), ...labelProblems(labels, data)]
    const refusal = (more: readonly Problem[]) => {
      const all = [...problems, ...more]
      return Effect.fail(refuse(all.length === cannot.length ? "Unsupported" : "InvalidSpec", all))
    }
    if (!template) return yield* refusal(named?.problems ?? [])

    const [zones, reservations] = yield* Effect.all(
      [named ? Effect.succeed(named) : findImpliedSubnets(ec2, data), findReservations(ec2, spec, data)],
      CONCURRENTLY,
    )
    const more = [zones, reservations].flatMap((finding) => finding.problems ?? [])
    if (problems.length + more.length > 0) return yield* refusal(more)

    const { id, version } = template
    const network = zones.networks.join(",")
    const source: Source = { id, version, network, ...(conflictsWithFleet(data, labels) && { derive: true }) }
    const placement = ownPlacement(data)
    return {
      source,
      network,
      zones: zones.found,
      ...(placement && { placement }),
      ...(spec.reservations && { reservations: reservations.found }),
      warnings: [...templateWarnings(data), ...(zones.warnings ?? []), ...(reservations.warnings ?? [])],
    }
  })
}

function findTemplate(
  read: TemplateReader,
  { launchTemplate }: AwsBlock,
): CloudEffect<Finding<UserTemplate | undefined>> {
  const { id, name, version = "$Default" } = launchTemplate
  return Effect.catch(
    Effect.map(read(launchTemplate), (found) => ({ found })),
    (error) => {
      if (error.tag !== "NotFound" && !error.code?.includes(".Malformed")) return Effect.fail(error)
      const ref = JSON.stringify(id ?? name)
      const problem =
        error.code === undefined || error.code.endsWith(".VersionNotFound")
          ? { field: "aws.launchTemplate.version", message: `Launch template ${ref} has no version ${version}.` }
          : {
              field: `aws.launchTemplate.${id === undefined ? "name" : "id"}`,
              message: `There is no launch template ${ref} in this account and region (${error.code}).`,
            }
      return Effect.succeed({ found: undefined, problems: [problem] })
    },
  )
}

function unsupported({ spot }: FleetSpec, data: UserTemplate["data"]): Problem[] {
  const problems: Problem[] = []
  if (spot?.maxPrice !== undefined && spot.maxPrice <= LOWEST_MAX_PRICE)
    problems.push({
      field: "spot.maxPrice",
      message: `${spot.maxPrice} is too low: EC2 needs over ${LOWEST_MAX_PRICE}.`,
    })
  const market = data.InstanceMarketOptions?.MarketType
  if (market && market !== "spot")
    problems.push({ field: "aws.launchTemplate", message: `Its market, ${market}, is neither on-demand nor spot.` })
  return problems
}

function ownPlacement({ Placement }: UserTemplate["data"]): PlacementQuery | undefined {
  if (Placement?.GroupId) return { id: Placement.GroupId }
  return Placement?.GroupName ? { name: Placement.GroupName } : undefined
}

const outlives = (thing: string): string =>
  `It has a ${thing} with DeleteOnTermination off. Such ${thing}s outlive their machines, and destroy leaves them.`

function templateWarnings(data: UserTemplate["data"]): string[] {
  return [
    data.InstanceMarketOptions?.MarketType && "Its spot options are not used: `capacity` and `spot` decide those.",
    data.InstanceRequirements && "Its instance requirements are not used: `machines` decides the types.",
    data.DisableApiTermination && "It turns on termination protection, so Fleetkit cannot remove its machines.",
    data.BlockDeviceMappings?.some(({ Ebs }) => Ebs?.DeleteOnTermination === false) && outlives("volume"),
    data.NetworkInterfaces?.some((each) => each.DeleteOnTermination === false && !each.NetworkInterfaceId) &&
      outlives("network interface"),
  ].flatMap((warning) => (warning ? [`aws.launchTemplate: ${warning}`] : []))
}
