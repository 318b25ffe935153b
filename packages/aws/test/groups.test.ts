import type { GroupRef, GroupRequest, GroupSettings } from "@fleetkit/core/driver"
import type { Scenario } from "@fleetkit/testing"
import { describe, expect, it } from "vitest"
import { type Cloud, launchOf, MARKS, newToken, pool, RECIPE, under, useCloud, xmlReply } from "./support/cloud.ts"

const open = useCloud()
const zone = "us-east-1a"
const SETTINGS: GroupSettings = {
  template: "derived",
  pools: [pool("m5.xlarge", zone, { subnet: "subnet-a", weight: 2 }), pool("m5.large", zone, { subnet: "subnet-a" })],
  targets: { "on-demand": 2, spot: 4 },
  maxPrice: 0.25,
}
const spotOnly = (spot: number) => ({ pools: [pool()], targets: { "on-demand": 0, spot } })

async function withGroup(
  scenario: Scenario = {},
  more: Partial<GroupRequest> = {},
): Promise<Cloud & { group: GroupRef }> {
  const cloud = open({ subnets: [{ id: "subnet-a", zone }], ...scenario })
  const { driver, run } = cloud
  await run(driver.templates.create({ token: newToken(), name: "derived", recipe: RECIPE, labels: MARKS }))
  const strategies = { onDemandStrategy: "lowest-price", spotStrategy: "capacity-optimized" } as const
  const request = {
    ...SETTINGS,
    ...strategies,
    token: newToken(),
    name: "fk",
    labels: MARKS,
    market: "spot",
    ...more,
  } as const
  return { ...cloud, group: { ...request, id: await run(driver.groups.create(request)) } }
}

const groupsOf = ({ driver, run }: Cloud) => run(driver.groups.list(MARKS))

describe("a maintain fleet", () => {
  it("never picks its own victims, and reads back as it was written", async () => {
    const cloud = await withGroup()
    const [form] = cloud.sent("CreateFleet")
    expect(form).toMatchObject({
      Type: "maintain",
      ExcessCapacityTerminationPolicy: "no-termination",
      "OnDemandOptions.AllocationStrategy": "lowest-price",
      "SpotOptions.AllocationStrategy": "capacity-optimized",
      "TagSpecification.1.ResourceType": "fleet",
    })
    expect(under(form, "TargetCapacitySpecification.")).toEqual({
      TotalTargetCapacity: "6",
      OnDemandTargetCapacity: "2",
      SpotTargetCapacity: "4",
      DefaultTargetCapacityType: "spot",
    })
    const { id } = cloud.group
    expect(await groupsOf(cloud)).toEqual([{ ...SETTINGS, id, labels: MARKS, fulfilled: SETTINGS.targets, stuck: [] }])
    expect(new Set((await cloud.run(cloud.driver.nodes.list(MARKS))).map(({ group }) => group))).toEqual(new Set([id]))
    expect(cloud.actions.filter((action) => /History|FleetInstances/.test(action))).toEqual([])
  })

  it("is asked for its members where their tags do not name it", async () => {
    const { driver, run, stub, sim, group } = await withGroup()
    stub("DescribeInstances", async (form) => {
      const body = new URLSearchParams({ Action: "DescribeInstances", Version: "2016-11-15", ...form })
      const reply = await sim.fetch(new Request("http://127.0.0.1/", { method: "POST", body }))
      return new Response((await reply.text()).replaceAll("aws:ec2:fleet-id", "other"))
    })
    const machines = await run(driver.nodes.list(MARKS))
    expect(machines.map((machine) => machine.group)).toEqual(sim.truth.machines().map(() => group.id))
  })

  it("is matched here, apart from other owners' and instant fleets", async () => {
    const cloud = await withGroup({}, { labels: { ...MARKS, "fleetkit-owner": "other" } })
    await cloud.run(cloud.driver.nodes.launch(launchOf()))
    expect(await groupsOf(cloud)).toEqual([])
  })

  it("reads back the same from a reply that echoes the total, ids for names and another order", async () => {
    const cloud = await withGroup()
    const [expected] = await groupsOf(cloud)
    const [template] = await cloud.run(cloud.driver.templates.list(MARKS))
    const override = (type: string, weight: number, priority: number) =>
      `<item><instanceType>${type}</instanceType><subnetId>subnet-a</subnetId><maxPrice>0.250000</maxPrice>
       <weightedCapacity>${weight}.0</weightedCapacity><priority>${priority}.0</priority></item>`
    const tags = Object.entries<string>(MARKS).map(
      ([key, value]) => `<item><key>${key}</key><value>${value}</value></item>`,
    )
    const fleet = `<fleetId>${cloud.group.id}</fleetId><type>maintain</type><fleetState>active</fleetState>
      <fulfilledCapacity>6</fulfilledCapacity><fulfilledOnDemandCapacity>2</fulfilledOnDemandCapacity>
      <targetCapacitySpecification><totalTargetCapacity>6</totalTargetCapacity><spotTargetCapacity>6</spotTargetCapacity>
        <onDemandTargetCapacity>2</onDemandTargetCapacity><defaultTargetCapacityType>spot</defaultTargetCapacityType>
      </targetCapacitySpecification><tagSet>${tags.join("")}</tagSet>
      <launchTemplateConfigs><item><overrides>${override("m5.large", 1, 1)}${override("m5.xlarge", 2, 0)}</overrides>
        <launchTemplateSpecification><launchTemplateId>${template?.id}</launchTemplateId></launchTemplateSpecification>
      </item></launchTemplateConfigs>`
    cloud.stub("DescribeFleets", () => xmlReply("DescribeFleets", `<fleetSet><item>${fleet}</item></fleetSet>`))
    expect(await groupsOf(cloud)).toEqual([expected])
  })
})

describe("an update", () => {
  it("sends only what differs", async () => {
    const { driver, run, sent, group } = await withGroup()
    const update = (change: Partial<GroupSettings>) =>
      run(driver.groups.update({ token: newToken(), group, settings: { ...SETTINGS, ...change } }))
    await update({})
    await update({ targets: { "on-demand": 0, spot: 8 } })
    await update({ pools: [pool("c5.large")] })
    const always = { FleetId: group.id, ExcessCapacityTerminationPolicy: "no-termination" }
    expect(sent("ModifyFleet")).toEqual([
      {
        ...always,
        "TargetCapacitySpecification.TotalTargetCapacity": "8",
        "TargetCapacitySpecification.OnDemandTargetCapacity": "0",
        "TargetCapacitySpecification.SpotTargetCapacity": "8",
      },
      {
        ...always,
        "LaunchTemplateConfig.1.LaunchTemplateSpecification.LaunchTemplateName": "derived",
        "LaunchTemplateConfig.1.LaunchTemplateSpecification.Version": "1",
        "LaunchTemplateConfig.1.Overrides.1.InstanceType": "c5.large",
        "LaunchTemplateConfig.1.Overrides.1.AvailabilityZone": zone,
        "LaunchTemplateConfig.1.Overrides.1.WeightedCapacity": "1",
        "LaunchTemplateConfig.1.Overrides.1.Priority": "0",
        "LaunchTemplateConfig.1.Overrides.1.MaxPrice": "0.25",
      },
    ])
  })

  it("falls back to the total where only that can change, and otherwise reports the refusal", async () => {
    const cloud = await withGroup({ switches: { modifyTotalOnly: true } })
    const { driver, group } = cloud
    const resize = (targets: GroupSettings["targets"]) =>
      driver.groups.update({ token: newToken(), group, settings: { ...SETTINGS, targets } })
    await cloud.run(resize({ "on-demand": 2, spot: 8 }))
    expect(await groupsOf(cloud)).toMatchObject([{ targets: { "on-demand": 2, spot: 8 } }])
    expect((await cloud.fail(resize({ "on-demand": 3, spot: 8 }))).code).toBe("InvalidTargetCapacitySpecification")
  })

  it("waits for a fleet that is too new, or still modifying", async () => {
    const { driver, run, sim, group } = await withGroup({ readLagSeconds: 80, switches: { fleetSettleSeconds: 20 } })
    for (const spot of [6, 8])
      await run(
        driver.groups.update({
          token: newToken(),
          group,
          settings: { ...SETTINGS, targets: { "on-demand": 2, spot } },
        }),
      )
    const outcomes = new Set(sim.calls.filter(({ action }) => action === "ModifyFleet").map(({ outcome }) => outcome))
    expect(outcomes).toEqual(new Set(["InvalidFleetId.NotFound", "FleetNotInModifiableState", "ok"]))
    expect(sim.truth.groups()).toMatchObject([{ size: 10 }])
  })
})

describe("removing members", () => {
  it.each<Scenario>([
    {},
    { switches: { modifyTotalOnly: true } },
    { readLagSeconds: 60, switches: { fleetSettleSeconds: 20 } },
  ])("ends those named and no others, twice over, and none is replaced, with %j", async (scenario) => {
    const { driver, run, sim, clock, group } = await withGroup(scenario, spotOnly(3))
    clock.advance(300_000)
    const [victim, ...others] = sim.truth.machines()
    const removal = { token: newToken(), group, machines: victim ? [victim] : [], targets: spotOnly(2).targets }
    expect(await run(driver.groups.removeMembers(removal))).toEqual([{ id: victim?.id, outcome: "terminating" }])
    await run(driver.groups.removeMembers(removal))
    clock.advance(600_000)
    expect(sim.truth.machines()).toEqual(others)
    expect(sim.truth.allMachines()).toHaveLength(3)
  })

  it("ends nothing while the lower target has not taken", async () => {
    const { driver, fail, sim, stub, group } = await withGroup({}, spotOnly(3))
    stub("ModifyFleet", () => xmlReply("ModifyFleet", "<return>true</return>"))
    const removal = { token: newToken(), group, machines: sim.truth.machines(), targets: spotOnly(0).targets }
    expect(await fail(driver.groups.removeMembers(removal))).toMatchObject({ tag: "Timeout", mayHaveTakenEffect: true })
    expect(sim.truth.machines()).toHaveLength(3)
  })
})

describe("deleting", () => {
  it.each([0, 80])("ends the members, and can be repeated, with %i s of lag", async (readLagSeconds) => {
    const { driver, run, sim, group } = await withGroup({ readLagSeconds })
    await run(driver.groups.remove({ token: newToken(), group }))
    expect([sim.truth.groups(), sim.truth.machines()]).toEqual([[], []])
    await run(driver.groups.remove({ token: newToken(), group }))
    expect(await run(driver.groups.list(MARKS))).toEqual([])
  })

  it("does not call a live fleet deleted because it cannot be deleted", async () => {
    const { driver, fail, stub, group } = await withGroup()
    const item = "<item><error><code>fleetNotInDeletableState</code></error></item>"
    stub("DeleteFleets", () =>
      xmlReply("DeleteFleets", `<unsuccessfulFleetDeletionSet>${item}</unsuccessfulFleetDeletionSet>`),
    )
    expect((await fail(driver.groups.remove({ token: newToken(), group }))).tag).toBe("Conflict")
  })
})

describe("stuck capacity", () => {
  const stuckIn = async (cloud: Cloud) =>
    (await groupsOf(cloud)).flatMap(({ stuck }) => stuck.map(({ refusal: { kind, scope } }) => ({ kind, scope })))
  const event = (second: number, subtype: string, words = "") =>
    `<item><timestamp>2026-01-01T00:00:0${second}Z</timestamp><eventInformation><eventSubType>${subtype}</eventSubType>
     <eventDescription>${words}</eventDescription></eventInformation></item>`
  const shortage = { kind: "capacity", scope: {} }

  it.each<[string, Scenario, object]>([
    ["no stock", { stock: [{ market: "spot", count: 1 }] }, shortage],
    [
      "the spot quota",
      { quotas: [{ market: "spot", vcpus: 0 }] },
      { kind: "quota", scope: { market: "spot", family: "standard" } },
    ],
    [
      "the on-demand quota",
      { quotas: [{ market: "on-demand", vcpus: 0 }] },
      { kind: "quota", scope: { market: "on-demand", family: "standard" } },
    ],
    [
      "a full subnet",
      { subnets: [{ id: "subnet-a", zone, addresses: 1 }] },
      { kind: "capacity", scope: { subnet: "subnet-a" } },
    ],
  ])("is told for %s", async (_, scenario, expected) => {
    const stuck = await stuckIn(await withGroup(scenario))
    expect(stuck.length).toBeGreaterThan(0)
    for (const each of stuck) expect(each).toEqual(expected)
  })

  it.each<[string, string[], object[]]>([
    ["trouble before the latest change", [event(2, "modify_in_progress"), event(1, "fleetProgressHalted")], []],
    ["trouble before a later launch", [event(1, "fleetProgressHalted"), event(2, "launched")], []],
    ["one pool of two", [event(1, "launchSpecUnusable", `m5.large, ami-1, Linux/UNIX, ${zone}, no capacity`)], []],
    [
      "both pools",
      [event(1, "launchSpecUnusable", "m5.large, x"), event(2, "launchSpecUnusable", "m5.xlarge, x")],
      [shortage],
    ],
    [
      "a shortage called invalid",
      [event(1, "spotFleetRequestConfigurationInvalid", "There is no Spot capacity")],
      [shortage],
    ],
    ["a bad role", [event(1, "submitted"), event(2, "iamFleetRoleInvalid")], [{ kind: "rejected", scope: {} }]],
  ])("reads %s", async (_, events, expected) => {
    const cloud = await withGroup({ stock: [{ count: 0 }] })
    cloud.stub("DescribeFleetHistory", () =>
      xmlReply("DescribeFleetHistory", `<historyRecordSet>${events.join("")}</historyRecordSet>`),
    )
    expect(await stuckIn(cloud)).toEqual(expected)
  })
})
