import { createFleetkit, type FleetSpec, memoryJournal, readCatalog, readSpec } from "@fleetkit/core"
import type { SimulatedCall, Scenario } from "@fleetkit/testing"
import { fileURLToPath } from "node:url"
import { describe, expect, it } from "vitest"
import { hasShared, sharedPath } from "../../../test/support/shared.ts"
import { useWire } from "../../../test/support/wire.ts"
import type { Catalog } from "@fleetkit/core"
import { bootDisk, errorReply, project, SPEC, SPOT_DELETE, TYPE, withTemplate, ZONE } from "./support.ts"

const connect = useWire()

const ZONES = [ZONE, "us-central1-b", "us-central1-c"]
const GROUP: FleetSpec = {
  ...SPEC,
  mode: "maintain",
  capacity: { total: 3 },
  distribution: { shape: "even", zones: ZONES },
}

/** Each use of `kit` is a new process, with a new driver, on one journal. */
function fleets(scenario: Scenario = {}, catalog?: Catalog) {
  const cloud = project(connect, scenario, catalog && { catalogs: [catalog] })
  const journal = memoryJournal()
  const { truth } = cloud.simulator
  return {
    ...cloud,
    truth,
    kit: () =>
      createFleetkit({ driver: cloud.newDriver(catalog && { catalog }), owner: "ci", journal, clock: cloud.clock }),
    perZone: (zones: readonly string[]): number[] =>
      zones.map((zone) => truth.machines().filter((each) => each.zone === zone).length),
    derived: (): string[] => truth.leftovers().flatMap(({ resource, name }) => (resource === "template" ? [name] : [])),
    async writesOf(run: () => Promise<unknown>): Promise<SimulatedCall[]> {
      const before = cloud.writes().length
      await run()
      return cloud.writes().slice(before)
    },
  }
}

const actions = (calls: readonly SimulatedCall[]): string[] => calls.map(({ action }) => action)

describe.skipIf(!hasShared)("the reference specs, on the real us-central1 catalog", () => {
  const reference = (name: string) => readSpec(fileURLToPath(new URL(`../../../specs/${name}.yaml`, import.meta.url)))
  const realFleets = async (scenario?: Scenario) =>
    fleets(scenario, await readCatalog(sharedPath("data/catalogs/gcp-us-central1.json")))

  it.each([0, 60])(
    "holds a weighted fleet, quietly, and destroys it whole, with reads %i s late",
    async (readLagSeconds) => {
      const cloud = await realFleets({ readLagSeconds })
      const spec = await reference("weighted-fleet-gcp")
      expect((await cloud.kit().apply(spec)).shortfall).toBe(0)
      for (const [market, target] of Object.entries({ "on-demand": 960, spot: 1920 })) {
        const vcpus = cloud.truth.machines().reduce((sum, each) => sum + (each.market === market ? each.vcpu : 0), 0)
        expect(vcpus).toBeGreaterThanOrEqual(target)
        expect(vcpus).toBeLessThan(target + 96)
      }
      expect(await cloud.writesOf(() => cloud.kit().apply(spec))).toEqual([])
      await cloud.kit().destroy(spec.name)
      expect(cloud.truth.leftovers()).toEqual([])
    },
  )

  it("balances a type that one zone lacks, in one regional group", async () => {
    const cloud = await realFleets()
    await cloud.kit().apply(await reference("scarce-gpus"))
    expect(cloud.calls("GroupManagers.insert")).toMatchObject([
      {
        action: "regionInstanceGroupManagers.insert",
        params: { body: { distributionPolicy: { targetShape: "BALANCED" } } },
      },
    ])
    expect(cloud.perZone([...ZONES, "us-central1-f"])).toEqual([3, 3, 3, 0])
  })

  it("refuses even for it at plan time, and passes a native shape through", async () => {
    const cloud = await realFleets({ switches: { gceFutureShapes: ["SOME_FUTURE_SHAPE"] } })
    const spec = await reference("scarce-gpus")
    await expect(cloud.kit().apply({ ...spec, distribution: { ...spec.distribution, shape: "even" } })).rejects.toThrow(
      /us-central1-f.*balanced/,
    )
    expect(cloud.writes()).toEqual([])

    const native = { ...spec, distribution: { ...spec.distribution, shape: { native: "SOME_FUTURE_SHAPE" } } }
    await cloud.kit().apply(native)
    expect(cloud.calls("GroupManagers.insert")).toMatchObject([
      { params: { body: { distributionPolicy: { targetShape: "SOME_FUTURE_SHAPE" } } } },
    ])
    expect(await cloud.writesOf(() => cloud.kit().apply(native))).toEqual([])
  })

  it.each([
    ["etcd", 5],
    ["gpu-gang", 16],
  ])("places %s in one zone and one policy", async (name, count) => {
    const cloud = await realFleets({ readLagSeconds: 30 })
    const spec = await reference(name)
    await cloud.kit().apply(spec)
    const [policy] = cloud.truth.placementGroups()
    const machines = cloud.truth.machines().map(({ zone, placementGroup }) => [zone, placementGroup])
    expect(machines).toEqual(Array(count).fill([machines[0]?.[0], policy?.id]))
    await cloud.kit().destroy(spec.name)
    expect(cloud.truth.leftovers()).toEqual([])
  })
})

describe("managed groups", () => {
  it("changes the shape with one patch, and keeps the VMs", async () => {
    const cloud = fleets()
    await cloud.kit().apply(GROUP)
    const before = cloud.vms()
    const writes = await cloud.writesOf(() =>
      cloud.kit().apply({ ...GROUP, distribution: { shape: "any", zones: ZONES } }),
    )
    expect(writes.map(({ action, params }) => [action, params.body])).toEqual([
      ["regionInstanceGroupManagers.patch", { distributionPolicy: { targetShape: "ANY" } }],
    ])
    expect([before.length, cloud.vms()]).toEqual([3, before])
  })

  it("widens a group's zones only with allowReplace, and removes the old group last", async () => {
    const cloud = fleets()
    await cloud.kit().apply({ ...GROUP, distribution: { shape: "even", zones: ZONES.slice(0, 2) } })
    const [old] = cloud.truth.groups()
    expect(await cloud.writesOf(() => expect(cloud.kit().apply(GROUP)).rejects.toThrow(/allowReplace/))).toEqual([])

    const writes = await cloud.writesOf(() => cloud.kit().apply(GROUP, { allowReplace: true }))
    expect(actions(writes).filter((action) => /Managers\.(?:insert|delete)$/.test(action))).toEqual([
      "regionInstanceGroupManagers.insert",
      "regionInstanceGroupManagers.delete",
    ])
    expect(cloud.truth.groups().map(({ name }) => name === old?.name)).toEqual([false])
    expect(cloud.perZone(ZONES)).toEqual([1, 1, 1])
  })

  it("retries only the read that is throttled after an insert", async () => {
    const cloud = fleets({
      faults: { script: [{ kind: "throttle", action: "regionOperations.wait", nth: 2, times: 2 }] },
    })
    expect((await cloud.kit().apply(GROUP)).nodes).toHaveLength(3)
    expect(cloud.calls("wait").filter(({ fault }) => fault)).toHaveLength(2)
    expect(actions(cloud.writes())).toEqual(["regionInstanceTemplates.insert", "regionInstanceGroupManagers.insert"])
  })

  it("takes a 409 on its own group for success", async () => {
    const script = [{ kind: "lost-reply", action: "regionInstanceGroupManagers.insert" } as const]
    const cloud = fleets({ readLagSeconds: 30, faults: { script }, switches: { gceRequestIdSeconds: 0 } })
    expect((await cloud.kit().apply(GROUP)).shortfall).toBe(0)
    expect(cloud.calls("GroupManagers.insert").map(({ outcome }) => outcome)).toEqual(["ok", "alreadyExists"])
    expect(cloud.vms()).toHaveLength(3)
  })

  it("reads the group itself when the operation has expired", async () => {
    const cloud = fleets({ readLagSeconds: 30 })
    cloud.standIn((_, path) =>
      path.endsWith("/wait") ? errorReply(404, "notFound", "The operation was not found.") : undefined,
    )
    expect((await cloud.kit().apply(GROUP)).shortfall).toBe(0)
    expect(cloud.calls("regionInstanceGroupManagers.get")).not.toEqual([])
    expect(actions(cloud.writes())).toEqual(["regionInstanceTemplates.insert", "regionInstanceGroupManagers.insert"])
  })

  it("does not wait for a group that is never stable", async () => {
    const cloud = fleets({ stock: [{ zone: ZONE, count: 0 }] })
    const start = cloud.clock.now()
    expect(await cloud.kit().apply(GROUP)).toMatchObject({
      shortfall: 1,
      refusals: [{ kind: "capacity", scope: { zone: ZONE } }],
    })
    await cloud.kit().plan(GROUP)
    await cloud.kit().destroy(GROUP.name)
    expect(cloud.truth.leftovers()).toEqual([])
    expect(cloud.clock.now() - start).toBeLessThan(300_000)
  })

  it("moves to a new image by a patch, and deletes the old template once it is unused", async () => {
    const cloud = fleets()
    await cloud.kit().apply(GROUP)
    const [vms, [old]] = [cloud.vms(), cloud.derived()]
    cloud.simulator.update(withTemplate({ disks: [bootDisk({ sourceImage: "projects/demo/global/images/next" })] }))
    expect(actions(await cloud.writesOf(() => cloud.kit().apply(GROUP)))).toEqual([
      "regionInstanceTemplates.insert",
      "regionInstanceGroupManagers.patch",
    ])
    expect([cloud.vms(), cloud.derived().length]).toEqual([vms, 2])

    await cloud.kit().release(GROUP.name, vms)
    cloud.clock.advance(300_000)
    await cloud.kit().apply(GROUP)
    expect(cloud.derived().map((name) => name === old)).toEqual([false])
    expect(cloud.vms()).toHaveLength(3)
  })

  it("takes back a stuck member before it falls back, so that returning stock makes no surplus", async () => {
    const cloud = fleets({ stock: [{ market: "spot", count: 1 }] })
    await cloud
      .kit()
      .apply({ ...SPEC, mode: "maintain", capacity: { total: 3, default: "spot" }, spot: { fallback: "on-demand" } })
    cloud.simulator.update({ stock: [] })
    cloud.clock.advance(600_000)
    expect(
      cloud.truth
        .machines()
        .map(({ market }) => market)
        .sort(),
    ).toEqual(["on-demand", "on-demand", "spot"])
  })
})

describe("the user's template", () => {
  const mixed = { total: 2, spot: 1 }

  it("gives on-demand groups no Spot fields, and Spot groups STOP", async () => {
    const cloud = fleets(withTemplate(SPOT_DELETE))
    await cloud.kit().apply({ ...SPEC, mode: "maintain", capacity: mixed })
    const scheduling = cloud.calls("Templates.insert").map(({ params }) => Object(params.body).properties.scheduling)
    expect(scheduling.sort((a, b) => Number(a.preemptible) - Number(b.preemptible))).toEqual([
      { provisioningModel: "STANDARD", preemptible: false, automaticRestart: true, onHostMaintenance: "MIGRATE" },
      {
        provisioningModel: "SPOT",
        preemptible: true,
        automaticRestart: false,
        onHostMaintenance: "TERMINATE",
        instanceTerminationAction: "STOP",
      },
    ])
  })

  it("launches both markets from a Spot template, and leaves nothing", async () => {
    const cloud = fleets(withTemplate(SPOT_DELETE))
    await cloud.kit().apply({ ...SPEC, capacity: mixed })
    expect(
      cloud.truth
        .machines()
        .map(({ market }) => market)
        .sort(),
    ).toEqual(["on-demand", "spot"])
    await cloud.kit().destroy(SPEC.name)
    expect(cloud.truth.leftovers()).toEqual([])
  })

  it("leaves out a series that cannot attach its disk, with the reason", async () => {
    const cloud = fleets(withTemplate({ disks: [bootDisk({ diskType: "pd-standard" })] }))
    const plan = await cloud.kit().plan({ ...SPEC, machines: ["g2-standard-8", TYPE] })
    expect(plan.rejected).toEqual([
      { rule: "gcp.instanceTemplate: cannot attach its pd-standard disk", types: ["g2-standard-8"] },
    ])
    expect(plan.machines.map(({ type }) => type)).toEqual([TYPE])
  })
})

describe.each(["instant", "maintain"] as const)("reservations, in %s mode", (mode) => {
  it.each([true, false])("are filled first, in every zone that has the name (targeted: %s)", async (targeted) => {
    const reservations = ZONES.slice(0, 2).map((zone) => ({ name: "paid", type: TYPE, zone, count: 2, targeted }))
    const cloud = fleets({ reservations, readLagSeconds: 30 })
    const spec: FleetSpec = {
      ...SPEC,
      mode,
      capacity: { total: 5 },
      distribution: { shape: "any" },
      reservations: targeted ? ["paid"] : "use-first",
    }
    await cloud.kit().apply(spec)
    expect([cloud.vms().length, cloud.truth.machines().filter(({ reservation }) => reservation).length]).toEqual([5, 4])
    expect(await cloud.writesOf(() => cloud.kit().apply(spec))).toEqual([])
  })
})

describe("calls", () => {
  it("are as few for 1,000 machines as for 10", async () => {
    const callsFor = async (total: number): Promise<string[]> => {
      const cloud = fleets()
      await cloud.kit().apply({ ...SPEC, capacity: { total }, distribution: { shape: "any" } })
      expect(cloud.vms()).toHaveLength(total)
      return actions(cloud.simulator.calls).sort()
    }
    expect(await callsFor(1000)).toEqual(await callsFor(10))
  })
})

describe("quota", () => {
  it("keeps 24 of 32 vCPUs, names the metric and limit, and tries no other zone", async () => {
    const cloud = fleets({ quotas: [{ vcpus: 24, metric: "N2_CPUS" }] })
    const report = await cloud
      .kit()
      .apply({ ...SPEC, capacity: { total: 32, unit: "vcpu" }, distribution: { shape: "any" } })
    expect(report).toMatchObject({
      shortfall: 8,
      refusals: [{ kind: "quota", message: expect.stringMatching(/N2_CPUS.*24/) }],
    })
    expect([cloud.vms().length, cloud.writes().length]).toEqual([3, 1])
  })

  it("reports a disk quota behind VM_MIN_COUNT_NOT_REACHED as quota", async () => {
    const message = "Quota 'SSD_TOTAL_GB' exceeded.  Limit: 500.0 in region us-central1."
    const cloud = fleets({
      faults: { script: [{ kind: "error", code: "QUOTA_EXCEEDED", message, inReply: true, write: true }] },
    })
    expect(await cloud.kit().apply(SPEC)).toMatchObject({
      shortfall: 1,
      refusals: [{ kind: "quota", scope: {}, message }],
    })
  })
})
