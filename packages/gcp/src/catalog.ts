import type { Catalog, MachineType, Problem } from "@fleetkit/core"
import { type CloudEffect, refuse } from "@fleetkit/core/driver"
import * as Effect from "effect/Effect"
import { type Compute, inEveryZone } from "./api/compute.ts"
import type { MachineTypeResource } from "./api/methods.ts"
import { gpuModel, isArm, type SeriesTable } from "./series.ts"

export function catalogOf(compute: Compute, series: SeriesTable, given: Catalog | undefined): CloudEffect<Catalog> {
  const plain = given ? Effect.suspend(() => checked(given, compute.region)) : fromProject(compute)
  return Effect.map(plain, (catalog) => ({
    ...catalog,
    zones: catalog.zones.map((zone) => (/-ai\d+[a-z]$/.test(zone.name) ? { optIn: true, ...zone } : zone)),
    machineTypes: catalog.machineTypes.map((type) => withStrategies(type, series)),
  }))
}

function withStrategies(type: MachineType, series: SeriesTable): MachineType {
  const { cluster } = series(type.name)
  if (type.placementStrategies || cluster === undefined) return type
  return { ...type, placementStrategies: cluster ? ["cluster", "spread"] : ["spread"] }
}

function checked(catalog: Catalog, region: string): CloudEffect<Catalog> {
  const problems: Problem[] = []
  if (catalog.provider !== "gcp")
    problems.push({
      field: "catalog.provider",
      message: `is ${JSON.stringify(catalog.provider)}, and this driver needs "gcp"`,
    })
  if (catalog.region !== region)
    problems.push({
      field: "catalog.region",
      message: `is ${JSON.stringify(catalog.region)}, and this driver is for "${region}"`,
    })
  return problems.length > 0 ? Effect.fail(refuse("InvalidSpec", problems)) : Effect.succeed(catalog)
}

function fromProject(compute: Compute): CloudEffect<Catalog> {
  return Effect.gen(function* () {
    const offered = yield* inEveryZone(compute, (zone) =>
      Effect.map(compute.list("machineTypes.list", { zone }), (types) =>
        types.filter(isSold).map((type) => ({ zone, type })),
      ),
    )
    const types = new Map<string, MachineType>()
    for (const { zone, type } of offered) {
      const known = types.get(type.name ?? "") ?? machineType(type)
      types.set(known.name, { ...known, offerings: [...known.offerings, { zone }] })
    }
    return {
      provider: "gcp",
      region: compute.region,
      zones: (yield* compute.zones).map((name) => ({ name })),
      machineTypes: [...types.values()].sort((a, b) => (a.name < b.name ? -1 : 1)),
    }
  })
}

function isSold({ deprecated }: MachineTypeResource): boolean {
  return deprecated?.state !== "OBSOLETE" && deprecated?.state !== "DELETED"
}

function machineType(resource: MachineTypeResource): MachineType {
  const name = resource.name ?? ""
  const [accelerator] = resource.accelerators ?? []
  const model = gpuModel(accelerator?.guestAcceleratorType ?? "")
  return {
    name,
    vcpu: resource.guestCpus ?? 0,
    memoryMiB: resource.memoryMb ?? 0,
    arch: resource.architecture === "ARM64" || isArm(name) ? "arm64" : "x86_64",
    ...(model && { gpus: { model, count: accelerator?.guestAcceleratorCount ?? 1 } }),
    ...(resource.isSharedCpu && { burstable: true }),
    offerings: [],
  }
}
