import { describe, expect, test } from "vitest"
import { CLOUDS, NAMES, referenceSpec, tally, useAccounts } from "../support/account.ts"
import { MODES } from "../support/memory-account.ts"

const open = useAccounts()
const spot = (total: number) => ({
  capacity: { total, default: "spot" as const },
  spot: { fallback: "on-demand" as const },
})

describe("on EC2", () => {
  test.each(MODES)("a subnet that runs out of addresses gives way to the zone's other (%s)", async (mode) => {
    const subnets = [
      { id: "subnet-0000000000000000a", zone: "us-east-1a", addresses: 3 },
      { id: "subnet-0000000000000000b", zone: "us-east-1a", addresses: 2 },
    ]
    const { kit, spec, live } = open("aws", { subnets })
    const report = await kit.apply(
      spec(5, { mode, aws: { launchTemplate: { name: "base" }, subnets: subnets.map(({ id }) => id) } }),
    )
    expect([report.shortfall, live().length]).toEqual([0, 5])
  })

  test.each([true, false])(
    "a throttle inside a 200 is waited out (partly filled: %s)",
    async (partialLaunchWhenThrottled) => {
      const { kit, spec, live } = open("aws", { switches: { partialLaunchWhenThrottled } })
      const report = await kit.apply(spec(1500, { ...spot(1500), distribution: { shape: "any" } }))
      expect(tally(live(), "market")).toEqual({ spot: 1500 })
      expect(new Set(report.refusals.map(({ kind }) => kind))).toEqual(new Set(["throttled"]))
      expect(report.cooldowns).toEqual([])
    },
  )
})

describe("on Compute Engine", () => {
  test("a quota listed after VM_MIN_COUNT_NOT_REACHED is reported as a quota", async () => {
    const { kit, spec, a } = open("gcp", { quotas: [{ vcpus: 0, metric: "SSD_TOTAL_GB" }] })
    const report = await kit.apply(spec(2, { distribution: { zones: [a] } }))
    expect(report.refusals).toMatchObject([
      { kind: "quota", code: "QUOTA_EXCEEDED", message: expect.stringContaining("SSD_TOTAL_GB") },
    ])
  })
})

describe.each(CLOUDS)("on %s", (cloud) => {
  const names = NAMES[cloud]

  test.each(MODES)("with 13 spot to be had, the runners are 13 spot and 7 on-demand (%s)", async (mode) => {
    const { kit, live, writes } = open(cloud, { stock: [{ market: "spot", count: 13 }] })
    const runners = { ...(await referenceSpec("ci-runners")), mode }
    const report = await kit.apply(runners)
    expect(tally(live(), "market")).toEqual({ spot: 13, "on-demand": 7 })
    expect([report.shortfall, report.nodes.filter(({ fallback }) => fallback).length]).toEqual([0, 7])
    const before = writes().length
    await kit.apply(runners)
    expect(writes()).toHaveLength(before)
  })

  test.each(MODES)("without fallback they are 13, and 7 short (%s)", async (mode) => {
    const { kit, live } = open(cloud, { stock: [{ market: "spot", count: 13 }] })
    const report = await kit.apply({ ...(await referenceSpec("ci-runners")), mode, spot: {} })
    expect([tally(live(), "market"), report.shortfall]).toEqual([{ spot: 13 }, 7])
  })

  test.each(MODES)("pools of another weight are tried when the first are empty (%s)", async (mode) => {
    const { kit, spec, small, large, live } = open(cloud, { stock: [{ type: names.large, count: 0 }] })
    const report = await kit.apply(
      spec(16, {
        mode,
        capacity: { total: 16, unit: "vcpu" },
        machines: [large, small],
        onDemand: { strategy: "prioritized" },
      }),
    )
    expect([tally(live(), "type"), report.shortfall]).toEqual([{ [small]: 4 }, 0])
  })

  test.each(MODES)("1 spot with no spot anywhere is exactly 1 on-demand (%s)", async (mode) => {
    const { kit, spec, sim, live, everLaunched, clock } = open(cloud, { stock: [{ market: "spot", count: 0 }] })
    await kit.apply(spec(1, { ...spot(1), mode }))
    expect(sim.calls.filter(({ outcome }) => /Mismatch/.test(outcome))).toEqual([])

    // What was stuck has been taken back, so returning stock brings no surplus.
    sim.update({ stock: [] })
    clock.advance(600_000)
    expect((await kit.apply(spec(1, { ...spot(1), mode }))).steps).toEqual([])
    expect([tally(live(), "market"), everLaunched()]).toEqual([{ "on-demand": 1 }, 1])
  })

  test.each(MODES)("fallback machines go first in a shrink (%s)", async (mode) => {
    const { kit, spec, live } = open(cloud, { stock: [{ market: "spot", count: 4 }] })
    await kit.apply(spec(7, { ...spot(7), mode }))
    await kit.apply(spec(5, { ...spot(5), mode }))
    expect(tally(live(), "market")).toEqual({ spot: 4, "on-demand": 1 })
  })

  test.each(MODES)("a spot quota of 0 leads to on-demand at once (%s)", async (mode) => {
    const { kit, spec, live } = open(cloud, { quotas: [{ market: "spot", vcpus: 0 }] })
    const report = await kit.apply(spec(1, { ...spot(1), mode }))
    expect(tally(live(), "market")).toEqual({ "on-demand": 1 })
    expect(report.attempts.filter(({ market }) => market === "spot")).toHaveLength(1)
    expect(report.refusals[0]).toMatchObject({ kind: "quota", scope: { market: "spot" } })
  })

  test("a quota of 24 vCPUs gives 24 of 32, and no other zone is tried", async () => {
    const { kit, spec, large, launches } = open(cloud, { quotas: [{ vcpus: 24, metric: "CPUS" }] })
    const report = await kit.apply(
      spec(32, { capacity: { total: 32, unit: "vcpu" }, machines: [large], distribution: { shape: "any" } }),
    )
    expect([report.nodes.length, report.shortfall, launches().length]).toEqual([3, 8, 1])
    expect(report.refusals[0]).toMatchObject({ kind: "quota", message: expect.stringContaining("24") })
    if (cloud === "gcp") expect(report.refusals[0]?.message).toContain("CPUS")
  })

  test.each(MODES)(
    "a dry zone's share moves under balanced, and stock that returns adds nothing (%s)",
    async (mode) => {
      const { kit, spec, a, b, c, sim, clock, live } = open(cloud, {
        stock: [{ zone: names.c, count: 0 }],
        readLagSeconds: 10,
      })
      await kit.apply(spec(6, { mode, distribution: { zones: [a, b, c] } }))
      sim.update({ stock: [] })
      clock.advance(600_000)
      expect(tally(live(), "zone")).toEqual({ [a]: 3, [b]: 3 })
    },
  )

  test.each(MODES)("a dry zone's share is a shortfall under even, until stock returns (%s)", async (mode) => {
    const { kit, spec, a, b, c, sim, clock, live } = open(cloud, { stock: [{ zone: names.c, count: 0 }] })
    const even = spec(6, { mode, distribution: { shape: "even", zones: [a, b, c] } })
    for (const _ of [1, 2])
      expect([(await kit.apply(even)).shortfall, tally(live(), "zone")]).toEqual([2, { [a]: 2, [b]: 2 }])
    sim.update({ stock: [] })
    clock.advance(120_000)
    expect([(await kit.apply(even)).shortfall, tally(live(), "zone")]).toEqual([0, { [a]: 2, [b]: 2, [c]: 2 }])
  })

  test("any-single-zone picks a zone that fits", async () => {
    const { kit, spec, a, b, live } = open(cloud, { stock: [{ zone: names.a, count: 2 }] })
    await kit.apply(spec(5, { distribution: { shape: "any-single-zone", zones: [a, b] } }))
    expect(tally(live(), "zone")).toEqual({ [b]: 5 })
  })

  test("a pool that refused cools down, in another process too, but is still the last resort", async () => {
    const { kit, connect, spec, small, twin, a, sim } = open(cloud, { stock: [{ type: names.small, count: 0 }] })
    const job = spec(1, {
      machines: [small, twin],
      onDemand: { strategy: "prioritized" },
      distribution: { zones: [a] },
    })
    const cooldowns = JSON.parse(JSON.stringify((await kit.acquire(job, "first")).cooldowns))
    sim.update({ stock: [] })
    expect((await connect().acquire(job, "second", { cooldowns })).nodes).toMatchObject([{ type: twin }])
    expect((await connect().acquire({ ...job, machines: [small] }, "third", { cooldowns })).nodes).toMatchObject([
      { type: small },
    ])
  })
})
