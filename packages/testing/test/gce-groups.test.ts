import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { A, B, C, F, Gce, GROUP, GROUPS, outcome, SPOT, TERMINATE, type Wire } from "./support/gce.ts"

const stuck = async (gce: Gce, group?: string): Promise<Wire[]> => (await gce.members(group)).filter((each) => !each.id)
const ids = (gce: Gce): string[] => gce.sim.truth.machines().map(({ id }) => id)
const shape = (targetShape: string): object => ({ distributionPolicy: { targetShape } })
const flexible = (...ranked: string[]): object => ({
  instanceFlexibilityPolicy: {
    instanceSelections: Object.fromEntries(ranked.map((type, rank) => [type, { machineTypes: [type], rank }])),
  },
})
const G2 = { machineType: "g2-standard-8", scheduling: TERMINATE }

describe("target shapes", () => {
  it("keeps EVEN and BALANCED within one VM through any resizes", async () => {
    const sizes = fc.array(fc.nat(25), { minLength: 1, maxLength: 5 })
    const property = fc.asyncProperty(fc.constantFrom("EVEN", "BALANCED"), sizes, fc.nat(), async (name, all, seed) => {
      const gce = new Gce({}, seed)
      await gce.group(name, 0)
      for (const size of all) {
        await gce.resize(size)
        const counts = gce.spread().slice(0, 3)
        expect(counts.reduce((a, b) => a + b)).toBe(size)
        expect(Math.max(...counts) - Math.min(...counts)).toBeLessThanOrEqual(1)
      }
    })
    await fc.assert(property, { seed: 1, numRuns: 25 })
  })

  it("leaves EVEN's share of a dry zone stuck, counted, and created when stock returns", async () => {
    const gce = new Gce({ stock: [{ zone: A, count: 1 }] })
    expect(outcome(await gce.group("EVEN", 9))).toBe("ok")
    expect(gce.spread()).toEqual([1, 3, 3, 0])
    const waiting = await stuck(gce)
    expect(waiting.map((each) => [each.currentAction, each.instanceStatus])).toEqual(
      Array(2).fill(["CREATING", undefined]),
    )
    expect(waiting[0].lastAttempt.errors.errors[0]).toMatchObject({
      code: "ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS",
      errorDetails: [
        { errorInfo: { metadatas: { zone: A, vmType: "n2-standard-8", zonesAvailable: `${B},${C},${F}` } } },
      ],
    })
    expect(await gce.get(GROUP)).toMatchObject({
      targetSize: 9,
      status: { isStable: false },
      currentActions: { creating: 2 },
    })

    gce.sim.update({ stock: [] })
    expect(gce.spread()).toEqual([3, 3, 3, 0])
    expect(gce.sim.truth.machines().map(({ name }) => name)).toContain(waiting[0].name)
    expect((await gce.get(GROUP)).status.isStable).toBe(true)
    expect((await gce.get(`${GROUP}/listErrors`)).items).toHaveLength(2)
  })

  it("gives a dry zone's share to the others under BALANCED, and never moves it back", async () => {
    const gce = new Gce({ stock: [{ zone: A, count: 1 }] })
    await gce.group("BALANCED", 9)
    gce.sim.update({ stock: [] })
    expect(gce.spread()).toEqual([1, 4, 4, 0])
    await gce.resize(5)
    expect(gce.spread()).toEqual([1, 2, 2, 0])
  })

  it.each(["BALANCED", "ANY"])("keeps a %s member in its zone once every zone was dry", async (name) => {
    const gce = new Gce({ stock: [{ count: 0 }] })
    await gce.group(name, 1)
    const [member] = await stuck(gce)
    gce.sim.update({ stock: [{ zone: member.instance.split("/").at(-3), count: 0 }] })
    expect(ids(gce)).toEqual([])
    await gce.write("POST", `${GROUP}/deleteInstances`, { instances: [member.instance] })
    await gce.resize(1)
    expect(ids(gce)).toHaveLength(1)
  })

  it("fills reservations first under ANY", async () => {
    const gce = new Gce({ reservations: [{ type: "n2-standard-8", zone: B, count: 2 }], stock: [{ count: 0 }] })
    await gce.group("ANY", 2)
    expect(gce.spread()).toEqual([0, 2, 0, 0])
  })

  it("picks the zone that fits most under ANY_SINGLE_ZONE, and another only from size 0", async () => {
    const gce = new Gce({
      stock: [
        { zone: A, count: 2 },
        { zone: B, count: 4 },
        { zone: C, count: 1 },
      ],
    })
    await gce.group("ANY_SINGLE_ZONE", 5)
    gce.sim.update({
      stock: [
        { zone: B, count: 4 },
        { zone: C, count: 0 },
      ],
    })
    await gce.resize(6)
    expect(gce.spread()).toEqual([0, 4, 0, 0])
    await gce.resize(0)
    await gce.resize(6)
    expect(gce.spread()).toEqual([6, 0, 0, 0])
  })

  it("shrinks stuck members first, except under EVEN", async () => {
    const [any, even] = [new Gce({ stock: [{ count: 3 }] }), new Gce({ stock: [{ zone: A, count: 0 }] })]
    await any.group("ANY", 6)
    const before = ids(any)
    await any.resize(3)
    expect(ids(any)).toEqual(before)
    await even.group("EVEN", 6)
    await even.resize(3)
    expect(even.spread()).toEqual([0, 1, 1, 0])
  })

  it("runs a type that one zone lacks under BALANCED", async () => {
    const gce = new Gce()
    await gce.template("t", G2)
    await gce.group("BALANCED", 9, {}, [A, B, C, F])
    expect(gce.spread()).toEqual([3, 3, 3, 0])
  })

  it.each([
    ["http", "400 invalid", 0],
    ["operation", "INVALID_FIELD_VALUE", 0],
    ["member", "ok", 3],
  ] as const)("refuses that type under EVEN on the %s channel", async (gceGroupValidation, expected, machines) => {
    const gce = new Gce({ switches: { gceGroupValidation } })
    await gce.template("t", G2)
    const reply = await gce.group("EVEN", 4, {}, [A, B, C, F])
    expect(outcome(reply)).toBe(expected)
    expect(JSON.stringify([reply, await gce.members()])).toContain(`does not exist in zone '${F}'`)
    expect(ids(gce)).toHaveLength(machines)
  })

  it("takes the best-ranked type with stock, and leaves no error for one passed over", async () => {
    const gce = new Gce({ stock: [{ type: "n2d-standard-8", count: 2 }] })
    await gce.group("ANY", 3, flexible("n2d-standard-8", "c2-standard-8"))
    const types = (await gce.members()).map((each) => each.propertiesFromFlexibilityPolicy.machineType)
    expect(types).toEqual(["n2d-standard-8", "n2d-standard-8", "c2-standard-8"])
    expect(await gce.get(`${GROUP}/listErrors`)).toEqual({})
  })
})

describe("inserting a group", () => {
  it.each<[string, string, object, string]>([
    ["an unknown shape", "FUTURE", {}, "400 invalid"],
    ["BALANCED with redistribution", "BALANCED", { updatePolicy: {} }, "400 invalid"],
    ["flexibility under EVEN", "EVEN", flexible("n2-standard-4"), "400 invalid"],
    ["a surge below the zone count", "EVEN", { updatePolicy: { maxSurge: { fixed: 1 } } }, "400 invalid"],
    ["no size", "EVEN", { targetSize: null }, "400 required"],
    ["a size over the limit", "EVEN", { targetSize: 2001 }, "400 invalid"],
    ["a size that is text", "EVEN", { targetSize: "many" }, "400 invalid"],
    ["a capital in the name", "EVEN", { name: "G" }, "400 invalid"],
    ["a long base name", "EVEN", { baseInstanceName: "a".repeat(59) }, "400 invalid"],
    ["a long description", "EVEN", { description: "a".repeat(2049) }, "400 fieldSizeTooLarge"],
    ["a bare template name", "EVEN", { instanceTemplate: "t" }, "400 invalid"],
    ["a missing template", "EVEN", { instanceTemplate: "global/instanceTemplates/no" }, "404 notFound"],
    [
      "another region's zone",
      "EVEN",
      { distributionPolicy: { zones: [{ zone: "zones/europe-west4-a" }] } },
      "400 invalid",
    ],
  ])("refuses %s", async (_, name, more, expected) => {
    const gce = new Gce()
    expect(outcome(await gce.group(name, 1, more))).toBe(expected)
    expect(gce.sim.truth.groups()).toEqual([])
  })

  it("accepts what the switches allow", async () => {
    const future = new Gce({ switches: { gceFutureShapes: ["FUTURE"] } })
    await future.group("FUTURE", 2)
    expect(ids(future)).toHaveLength(2)
    const lenient = new Gce({ switches: { gceRedistributionDefaultsOff: true } })
    expect(outcome(await lenient.group("BALANCED", 1, { updatePolicy: {} }))).toBe("ok")
  })

  it("refuses a second of one name, and a Spot template that deletes", async () => {
    const gce = new Gce()
    await gce.group("EVEN", 0)
    expect(outcome(await gce.group("EVEN", 0))).toBe("409 alreadyExists")
    expect(outcome(await gce.template("d", { scheduling: { ...SPOT, instanceTerminationAction: "DELETE" } }))).toBe(
      "ok",
    )
    const reply = await gce.group("EVEN", 0, { name: "h", instanceTemplate: "global/instanceTemplates/d" })
    expect(reply.error.message).toContain("termination action DELETE")
  })

  it("defaults to three zones that are not the first three", async () => {
    const gce = new Gce()
    await gce.group("EVEN", 3, {}, [])
    expect(gce.spread()).toEqual([0, 1, 1, 1])
  })
})

describe("changing a group", () => {
  it("changes shape in place, but refuses any patch that holds zones", async () => {
    const gce = new Gce()
    await gce.group("EVEN", 3)
    const [before, { distributionPolicy }] = [ids(gce), await gce.get(GROUP)]
    expect(outcome(await gce.write("PATCH", GROUP, { distributionPolicy }))).toBe("400 invalid")
    expect(outcome(await gce.write("PATCH", GROUP, shape("ANY")))).toBe("ok")
    expect((await gce.get(GROUP)).distributionPolicy).toEqual({ ...distributionPolicy, targetShape: "ANY" })
    expect(ids(gce)).toEqual(before)
    expect(outcome(await gce.write("PATCH", GROUP, { description: "new" }))).toBe("400 invalid")
  })

  it.each([true, false])("follows the switches on patches (%s)", async (on) => {
    const gce = new Gce({ switches: { gceScatteredGroupTurnsSingleZone: on, gceResizeChangesFingerprint: on } })
    await gce.group("EVEN", 2)
    const { fingerprint } = await gce.get(GROUP)
    await gce.resize(3)
    expect(outcome(await gce.write("PATCH", GROUP, { fingerprint }))).toBe(on ? "412 conditionNotMet" : "ok")
    expect(outcome(await gce.write("PATCH", GROUP, shape("ANY_SINGLE_ZONE")))).toBe(on ? "ok" : "400 invalid")
  })

  it.each([true, false])("applies a new template to new VMs only (old members hold theirs: %s)", async (hold) => {
    const gce = new Gce({ switches: { gceOldMembersHoldTemplate: hold } })
    await gce.group("ANY", 1)
    await gce.template("u", { machineType: "n2-standard-4" })
    await gce.write("PATCH", GROUP, { instanceTemplate: "global/instanceTemplates/u", targetSize: 2 })
    expect(gce.sim.truth.machines().map(({ vcpu }) => vcpu)).toEqual([8, 4])
    const inUse = "400 resourceInUseByAnotherResource"
    expect(outcome(await gce.write("DELETE", "global/instanceTemplates/t"))).toBe(hold ? inUse : "ok")
    expect(outcome(await gce.write("DELETE", "global/instanceTemplates/u"))).toBe(inUse)
    await gce.resize(1)
    expect(gce.sim.truth.machines().map(({ vcpu }) => vcpu)).toEqual([4])
  })

  it("deletes chosen members, all or none unless told to skip", async () => {
    const gce = new Gce({ stopSeconds: 30 })
    await gce.group("EVEN", 3)
    const [{ instance }] = await gce.members()
    const remove = (instances: string[], skipInstancesOnValidationError = false): Promise<Wire> =>
      gce.write("POST", `${GROUP}/deleteInstances`, { instances, skipInstancesOnValidationError })
    const stranger = `zones/${A}/instances/stranger`
    expect(outcome(await remove([instance, stranger]))).toBe("400 invalid")
    expect(outcome(await remove([instance, "zones/europe-west4-a/instances/x"], true))).toBe("400 invalid")
    expect((await remove([instance, stranger], true)).warnings).toHaveLength(1)
    expect(outcome(await remove([instance]))).toBe("400 invalid")
    expect(await gce.get(GROUP)).toMatchObject({ targetSize: 2, currentActions: { none: 2, deleting: 1 } })
    gce.advance(30)
    expect(await gce.members()).toHaveLength(2)
  })

  it.each([
    ["NONE", [0, 3, 3, 0], 3],
    ["PROACTIVE", [2, 2, 2, 0], 5],
  ])("with redistribution %s, emptying a zone leaves %j", async (instanceRedistributionType, spread, ended) => {
    const gce = new Gce()
    await gce.group("EVEN", 9, { updatePolicy: { instanceRedistributionType } })
    const instances = (await gce.members()).map(({ instance }) => instance).filter((url) => url.includes(A))
    await gce.write("POST", `${GROUP}/deleteInstances`, { instances })
    expect(gce.spread()).toEqual(spread)
    expect(gce.sim.truth.allMachines().length - 6).toBe(ended)
  })

  it("adds named members", async () => {
    const gce = new Gce()
    await gce.group("EVEN", 0)
    const add = (): Promise<Wire> => gce.write("POST", `${GROUP}/createInstances`, { instances: [{ name: "one" }] })
    await add()
    expect(outcome(await add())).toBe("409 alreadyExists")
    expect(gce.sim.truth.machines().map(({ name }) => name)).toEqual(["one"])
  })

  it("repairs a preempted VM under its own name, zone and template", async () => {
    const gce = new Gce()
    await gce.template("t", { scheduling: SPOT })
    await gce.group("ANY", 1)
    await gce.template("u", { machineType: "n2-standard-4" })
    await gce.write("PATCH", GROUP, { instanceTemplate: "global/instanceTemplates/u" })
    gce.sim.update({ stock: [{ market: "spot", count: 0 }] })
    const [lost] = gce.sim.preempt()
    expect(await stuck(gce)).toMatchObject([{ name: lost?.name, currentAction: "RECREATING" }])
    gce.sim.update({ stock: [] })
    expect(gce.sim.truth.machines()).toMatchObject([{ name: lost?.name, zone: lost?.zone, vcpu: 8, market: "spot" }])
    expect(ids(gce)).not.toContain(lost?.id)
  })

  it("leaves a dead member counted when told to do nothing", async () => {
    const gce = new Gce()
    await gce.template("t", { scheduling: SPOT })
    await gce.group("ANY", 1, { instanceLifecyclePolicy: { defaultActionOnFailure: "DO_NOTHING" } })
    gce.sim.preempt()
    expect(await gce.members()).toMatchObject([{ instanceStatus: "TERMINATED", currentAction: "NONE" }])
  })

  it("is deleted only when its VMs are", async () => {
    const gce = new Gce({ stopSeconds: 30 })
    await gce.group("EVEN", 3)
    const operation = await gce.write("DELETE", GROUP)
    expect([outcome(operation), outcome(await gce.resize(1))]).toEqual(["running", "400 resourceNotReady"])
    gce.advance(30)
    expect([outcome(await gce.poll(operation)), outcome(await gce.get(GROUP))]).toEqual(["ok", "404 notFound"])
    expect(ids(gce)).toEqual([])
  })

  it("shows in reads only after the lag", async () => {
    const gce = new Gce({ readLagSeconds: 5 })
    await gce.group("EVEN", 3)
    expect([outcome(await gce.get(GROUP)), (await gce.get(GROUPS)).items]).toEqual(["404 notFound", undefined])
    gce.advance(5)
    await gce.resize(1)
    expect(await gce.members()).toHaveLength(3)
    gce.advance(5)
    expect(await gce.members()).toHaveLength(1)
  })

  it.each([
    ["PAGELESS", 3],
    ["PAGINATED", 2],
  ])("lists members %s", async (listManagedInstancesResults, length) => {
    const gce = new Gce()
    await gce.group("EVEN", 3, { listManagedInstancesResults })
    expect((await gce.send("POST", `${GROUP}/listManagedInstances?maxResults=2`)).managedInstances).toHaveLength(length)
  })
})

describe("a scenario's node groups", () => {
  const POOL = `zones/${A}/instanceGroupManagers/gke-web-grp`
  const seed = { name: "gke-web-grp", zone: A, type: "n2-standard-4", size: 2 }

  it("are zonal groups with kube-env, visible at once", async () => {
    const nodeGroups = [{ ...seed, labels: { team: "web" }, taints: ["gpu=yes:NoSchedule"] }]
    const gce = new Gce({ nodeGroups, readLagSeconds: 60 })
    const pool = await gce.get(POOL)
    expect(pool).toMatchObject({ targetSize: 2, baseInstanceName: "gke-web", status: { isStable: true } })
    const { properties } = await gce.get(pool.instanceTemplate.split("/demo/")[1])
    expect(properties.machineType).toBe("n2-standard-4")
    expect(properties.metadata.items[0].value).toMatch(
      /^AUTOSCALER_ENV_VARS: .*node_labels=team=web;node_taints=gpu=yes:NoSchedule;/,
    )
    const { items } = await gce.get(`zones/${A}/instances`)
    expect(items[0].metadata.items).toContainEqual({ key: "created-by", value: `projects/123456789012/${POOL}` })
    expect(gce.sim.truth.leftovers()).toEqual([])
  })

  it("have stuck members that can be taken back, or that get their VM under the same name", async () => {
    const gce = new Gce({ nodeGroups: [seed], stock: [{ count: 2 }] })
    await gce.resize(4, POOL)
    const [first, second] = await stuck(gce, POOL)
    expect(first.lastAttempt.errors.errors[0].code).toBe("ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS")
    await gce.write("POST", `${POOL}/deleteInstances`, { instances: [first.instance] })
    expect(await stuck(gce, POOL)).toEqual([second])
    gce.sim.update({ stock: [] })
    expect(gce.sim.truth.machines().map(({ name }) => name)).toContain(second.name)
    expect(ids(gce)).toHaveLength(3)
    await gce.write("POST", `${POOL}/deleteInstances`, { instances: [second.instance] })
    expect([ids(gce).length, gce.sim.truth.groups()[0]?.size]).toEqual([2, 2])
  })
})
