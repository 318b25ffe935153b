import { type Catalog, createFleetkit, type FleetSpec, type Node } from "@fleetkit/core"
import type { Scenario, Switches } from "@fleetkit/testing"
import { describe, expect, it } from "vitest"
import { BASE, type Cloud, SPEC, useCloud, xmlReply } from "./support/cloud.ts"

const open = useCloud()
const zone = "us-east-1a"
const MODES = ["instant", "maintain"] as const
const WEIGHTED: FleetSpec = {
  name: "batch",
  capacity: { total: 2880, onDemand: 960, spot: 1920, default: "spot" },
  machines: [
    { type: "m4.16xlarge", weight: 64 },
    { type: "m5.24xlarge", weight: 96 },
  ],
  distribution: { shape: "any" },
  aws: { launchTemplate: { id: BASE, version: "$Latest" } },
}
const SPOT: FleetSpec = { ...SPEC, capacity: { total: 5, default: "spot" } }

function client(cloud: Cloud, catalog?: Catalog) {
  return createFleetkit({ driver: cloud.connect({ catalog }), owner: "ci", clock: cloud.clock, seed: 1 })
}
function account(scenario?: Scenario) {
  const cloud = open(scenario)
  return { ...cloud, kit: client(cloud), writes: () => cloud.sim.calls.filter(({ write }) => write).length }
}
const units = (nodes: readonly Node[], market: string): number =>
  nodes.reduce((sum, node) => sum + (node.market === market ? node.weight : 0), 0)
const idsOf = (machines: readonly { id: string }[]): string[] => machines.map(({ id }) => id).toSorted()

describe.each(MODES)("a fleet in %s mode", (mode) => {
  it("is filled in both markets, is quiet when settled, and is destroyed by a client with no journal", async () => {
    const cloud = account()
    const { kit, sim, writes } = cloud
    const { nodes, shortfall } = await kit.apply({ ...WEIGHTED, mode })
    expect(shortfall).toBe(0)
    expect(idsOf(nodes)).toEqual(idsOf(sim.truth.machines()))
    for (const [market, target] of [
      ["on-demand", 960],
      ["spot", 1920],
    ] as const) {
      expect(units(nodes, market)).toBeGreaterThanOrEqual(target)
      expect(units(nodes, market)).toBeLessThan(target + 96)
    }
    expect(sim.truth.groups()).toMatchObject(mode === "maintain" ? [{ size: 2880 }] : [])

    const before = writes()
    await kit.apply({ ...WEIGHTED, mode })
    await client(cloud).apply({ ...WEIGHTED, mode })
    expect(writes()).toBe(before)

    await client(cloud).destroy("batch")
    expect(sim.truth.leftovers()).toEqual([])
    expect(cloud.actions.filter((action) => action.includes("PlacementGroup"))).toEqual([])
  })

  const flipped: Partial<Switches> = {
    partialLaunchWhenThrottled: false,
    requestBuckets: true,
    fleetSettleSeconds: 10,
    maintainReplacesOnDemand: false,
    overshootCrossesMarkets: true,
    modifyTotalOnly: true,
    duplicatePoolsAcrossConfigs: false,
    deadTokenFails: true,
    emptyTokenRetries: true,
    templateTagsWin: true,
    describeTagsShowsInstantFleets: true,
    writesSeeLag: false,
    stoppedMembersBlockDeletion: false,
    spreadLimitIsUnfulfillable: true,
  }
  it.each([
    ["as they are", {}],
    ["flipped", flipped],
  ])("goes 5, 3, 5, 0 in a placement group under lag, with the simulator's switches %s", async (_, switches) => {
    const { kit, sim } = account({ readLagSeconds: 30, stopSeconds: 20, switches })
    const spec = { ...SPOT, mode, placement: { strategy: "spread" }, distribution: { shape: "any" } } as const
    for (const total of [5, 3, 5]) {
      await kit.apply({ ...spec, capacity: { ...spec.capacity, total } })
      expect(sim.truth.machines().filter(({ state }) => state === "running")).toHaveLength(total)
    }
    expect(sim.truth.allMachines().filter(({ placementGroup }) => placementGroup)).toHaveLength(7)
    await kit.destroy("batch")
    expect(sim.truth.leftovers()).toEqual([])
  })

  it("falls back to on-demand for what spot lacks", async () => {
    const { kit, sim } = account({ stock: [{ market: "spot", count: 3 }] })
    const { nodes, shortfall } = await kit.apply({ ...SPOT, mode, spot: { fallback: "on-demand" } })
    expect([units(nodes, "spot"), units(nodes, "on-demand"), shortfall]).toEqual([3, 2, 0])
    expect(sim.truth.machines()).toHaveLength(5)
  })

  it("moves to the zone's other subnet when one is full, and then stays quiet", async () => {
    const subnets = ["subnet-a", "subnet-b"].map((id) => ({ id, zone, addresses: 3 }))
    const { kit, sim, writes } = account({ subnets })
    const spec = { ...SPOT, mode, aws: { launchTemplate: { name: "base" }, subnets: ["subnet-a", "subnet-b"] } }
    expect((await kit.apply(spec)).shortfall).toBe(0)
    expect(sim.truth.machines()).toHaveLength(5)
    const before = writes()
    await kit.apply(spec)
    expect(writes()).toBe(before)
  })
})

describe("an instant fleet", () => {
  it("takes at most 12 calls for 1,000 machines, and 8 when settled", async () => {
    const cloud = open()
    const catalog = await cloud.run(cloud.driver.catalog)
    const spec: FleetSpec = { ...SPEC, capacity: { total: 1000 }, distribution: { shape: "any" } }
    for (const most of [12, 8]) {
      cloud.actions.length = 0
      expect((await client(cloud, catalog).apply(spec)).nodes).toHaveLength(1000)
      expect(cloud.actions.length).toBeLessThanOrEqual(most)
    }
  })

  it("waits out the launch bucket, with no fallback", async () => {
    const { kit, sim } = account()
    const capacity = { total: 1100, default: "spot" } as const
    await kit.apply({ ...SPEC, capacity, distribution: { shape: "any" }, spot: { fallback: "on-demand" } })
    expect(sim.truth.machines().map(({ market }) => market)).toEqual(Array(1100).fill("spot"))
  })

  it("asks again under a new token when a reply does not know the template", async () => {
    const { kit, sim, stub, sent } = account()
    const unknown =
      "<fleetId>fleet-1</fleetId><errorSet><item><errorCode>InvalidLaunchTemplateName.NotFoundException</errorCode></item></errorSet>"
    stub("CreateFleet", () => (sent("CreateFleet").length === 1 ? xmlReply("CreateFleet", unknown) : undefined))
    await kit.apply({ ...SPEC, placement: { strategy: "cluster" } })
    expect(new Set(sent("CreateFleet").map(({ ClientToken }) => ClientToken)).size).toBe(2)
    expect(sim.truth.machines()).toHaveLength(2)
  })

  it.each([
    ["no errors", ""],
    ["a template that is never known", "<item><errorCode>InvalidLaunchTemplateId.NotFound</errorCode></item>"],
  ])("stops asking when every reply has no machines and %s", async (_, errors) => {
    const { kit, stub, sent } = account()
    stub("CreateFleet", () => xmlReply("CreateFleet", `<fleetId>fleet-1</fleetId><errorSet>${errors}</errorSet>`))
    const outcome = await kit.apply({ ...SPEC, distribution: { shape: "any" } }).catch((error: unknown) => error)
    expect(outcome).toMatchObject({ nodes: [] })
    expect(sent("CreateFleet").length).toBeLessThan(100)
  })

  it.each<[NonNullable<FleetSpec["reservations"]>, boolean]>([
    ["use-first", false],
    [["cr-1"], true],
  ])("fills the reservation %j first", async (reservations, targeted) => {
    const { kit, sim } = account({ reservations: [{ id: "cr-1", type: "m5.large", zone, count: 2, targeted }] })
    const { nodes } = await kit.apply({ ...SPEC, capacity: { total: 3 }, distribution: { shape: "any" }, reservations })
    for (const machines of [nodes, sim.truth.machines()])
      expect([machines.length, machines.filter(({ reservation }) => reservation === "cr-1").length]).toEqual([3, 2])
  })
})
