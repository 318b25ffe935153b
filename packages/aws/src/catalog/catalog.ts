import type { InstanceTypeInfo } from "@aws-sdk/client-ec2"
import type { Catalog, MachineType, Problem, Zone, ZoneOffering } from "@fleetkit/core"
import { type CloudEffect, refuse } from "@fleetkit/core/driver"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { AwsOptions } from "../options.ts"
import type { Connection, Ec2 } from "../transport/connection.ts"
import { onDemandPrices, poolKey, spotPrices } from "./prices.ts"

export function readCatalog(connection: Connection, options: AwsOptions): CloudEffect<Catalog> {
  return options.catalog ? joined(connection.ec2, options.catalog, options.region) : fromAccount(connection, options)
}

function readZones(ec2: Ec2): CloudEffect<Zone[]> {
  return Effect.map(ec2.list("DescribeAvailabilityZones", {}, "AvailabilityZones"), (zones) =>
    zones
      .map(({ ZoneName = "", ZoneId, ZoneType = "availability-zone" }) => ({
        name: ZoneName,
        ...(ZoneId && { id: ZoneId }),
        ...(ZoneType !== "availability-zone" && { optIn: true }),
      }))
      .toSorted(byName),
  )
}

/** A saved catalog under this account's zone names, which may not be those of the account that saved it. */
function joined(ec2: Ec2, catalog: Catalog, region: string): CloudEffect<Catalog> {
  return Effect.gen(function* () {
    const problems: Problem[] = Object.entries({ provider: "aws", region }).flatMap(([key, wanted]) => {
      const found = catalog[key as "provider" | "region"]
      const message = `is ${JSON.stringify(found)}, but this driver needs a catalog of ${wanted}.`
      return found === wanted ? [] : [{ field: `catalog.${key}`, message }]
    })
    if (problems.length > 0) return yield* Effect.fail(refuse("InvalidSpec", problems))

    const zones = yield* readZones(ec2)
    const names = new Map<string, string>()
    for (const saved of catalog.zones) {
      const own = zones.find((zone) => (saved.id && zone.id ? saved.id === zone.id : saved.name === zone.name))
      if (own) names.set(saved.name, own.name)
    }
    if (names.size === 0) {
      const message = `has none of this account's zones: ${zones.map((zone) => zone.id ?? zone.name).join(", ")}.`
      return yield* Effect.fail(refuse("InvalidSpec", [{ field: "catalog.zones", message }]))
    }
    if (catalog.zones.every(({ name }) => names.get(name) === name)) return { ...catalog, zones }

    const renamed = (offering: ZoneOffering): ZoneOffering[] => {
      const zone = names.get(offering.zone)
      return zone === undefined ? [] : [{ ...offering, zone }]
    }
    const machineTypes = catalog.machineTypes.map((type) => ({ ...type, offerings: type.offerings.flatMap(renamed) }))
    return { ...catalog, zones, machineTypes }
  })
}

function fromAccount(connection: Connection, options: AwsOptions): CloudEffect<Catalog> {
  const { ec2 } = connection
  return Effect.gen(function* () {
    const now = new Date(yield* Clock.currentTimeMillis)
    const byZone = { LocationType: "availability-zone", MaxResults: 1000 } as const
    const { zones, types, offered, spot, onDemand } = yield* Effect.all(
      {
        zones: readZones(ec2),
        types: ec2.list("DescribeInstanceTypes", { MaxResults: 100 }, "InstanceTypes"),
        offered: ec2.list("DescribeInstanceTypeOfferings", byZone, "InstanceTypeOfferings"),
        spot: spotPrices(ec2, now),
        onDemand: onDemandPrices(connection, options),
      },
      { concurrency: "unbounded" },
    )

    const pools = new Set(offered.map((offering) => poolKey(offering.InstanceType, offering.Location)))
    const offeringsOf = (type: string): ZoneOffering[] =>
      zones
        .filter((zone) => pools.has(poolKey(type, zone.name)))
        .map((zone) => {
          // Local and Wavelength zones have prices of their own.
          const onDemandPrice = zone.optIn ? undefined : onDemand.get(type)
          const spotPrice = spot.get(poolKey(type, zone.name))
          return { zone: zone.name, ...(onDemandPrice && { onDemandPrice }), ...(spotPrice && { spotPrice }) }
        })
    return {
      provider: "aws",
      region: options.region,
      ...(spot.size + onDemand.size > 0 && { asOf: now.toISOString().slice(0, 10) }),
      zones,
      machineTypes: types.flatMap((info) => machineType(info, offeringsOf) ?? []).toSorted(byName),
    }
  })
}

/** Undefined for what a fleet cannot launch, such as Mac hosts. */
function machineType(info: InstanceTypeInfo, offeringsOf: (type: string) => ZoneOffering[]): MachineType | undefined {
  const name = info.InstanceType
  const vcpu = info.VCpuInfo?.DefaultVCpus
  const memoryMiB = info.MemoryInfo?.SizeInMiB
  const arch = info.ProcessorInfo?.SupportedArchitectures?.find((each) => each === "x86_64" || each === "arm64")
  if (!name || !vcpu || !memoryMiB || !arch) return undefined

  const gpu = info.GpuInfo?.Gpus?.[0]
  // A type with a slice of a GPU reports a count of 0.
  const count = gpu?.Count || (gpu?.GpuPartitionSize ?? 0) * (gpu?.LogicalGpuCount ?? 1)
  const placementStrategies = info.PlacementGroupInfo?.SupportedStrategies
  return {
    name,
    vcpu,
    memoryMiB,
    arch,
    ...(count > 0 && { gpus: { model: gpu?.Name ?? "unknown", count } }),
    ...(info.BurstablePerformanceSupported && { burstable: true }),
    ...(placementStrategies && { placementStrategies }),
    offerings: offeringsOf(name),
  }
}

function byName(a: { readonly name: string }, b: { readonly name: string }): number {
  return a.name < b.name ? -1 : Number(a.name > b.name)
}
