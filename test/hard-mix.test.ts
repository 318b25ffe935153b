import { createFleetkit, type FleetSpec } from "@fleetkit/core"
import { createSimulator, memoryDriver, type Scenario } from "@fleetkit/testing"
import { expect, it } from "vitest"
import { seededRandom } from "../bench/support/random.ts"

const NEAR_OPTIMAL = "The mix was too hard to prove cheapest, so a near-optimal one is used."
const ZONE = "us-east-1a"

// One unit price, and weights with no common measure: the cheapest mix is a subset sum, which no bound cuts short.
const random = seededRandom(1)
const hard = Array.from({ length: 100 }, (_, n) => ({ type: `m${n}.large`, weight: 1 + random() }))

function account(machines: typeof hard, scenario: Scenario = {}) {
  const machineTypes = machines.map(({ type, weight }) => ({
    name: type,
    vcpu: 2,
    memoryMiB: 8192,
    arch: "x86_64" as const,
    offerings: [{ zone: ZONE, onDemandPrice: weight }],
  }))
  const catalog = { provider: "aws" as const, region: "us-east-1", zones: [{ name: ZONE }], machineTypes }
  const sim = createSimulator({ scenario, catalogs: [catalog] })
  const spec: FleetSpec = { name: "work", capacity: { total: 75 }, machines, distribution: { shape: "any" } }
  const weights = new Map(machines.map(({ type, weight }) => [type, weight]))
  return {
    spec,
    kit: createFleetkit({ driver: memoryDriver(sim), owner: "team" }),
    running: () => sim.truth.machines().reduce((units, { type }) => units + weights.get(type)!, 0),
  }
}

it("plans and launches a near-optimal mix when the solver gives up, and says so", async () => {
  const { kit, spec, running } = account(hard)
  const plan = await kit.plan(spec)
  expect(plan.warnings).toContain(NEAR_OPTIMAL)
  // No mix can cost less than 75.
  expect(plan.cost?.hourlyUsd).toBeGreaterThanOrEqual(75)
  expect(plan.cost?.hourlyUsd).toBeLessThan(75.01)

  const report = await kit.apply(plan)
  expect(report.shortfall).toBe(0)
  expect(report.warnings).toContain(NEAR_OPTIMAL)
  expect(running()).toBeCloseTo(plan.cost!.hourlyUsd, 5)
})

it("does the same among reservations", async () => {
  const { kit, spec } = account(hard, { reservations: hard.map(({ type }) => ({ type, zone: ZONE, count: 1 })) })
  const plan = await kit.plan({ ...spec, reservations: "use-first" })
  expect(plan.warnings).toContain(NEAR_OPTIMAL)
  expect(plan.machines.filter(({ reservation }) => reservation === undefined)).toEqual([])
  expect(plan.markets[0]?.planned).toBeGreaterThanOrEqual(75)
  expect(plan.markets[0]?.planned).toBeLessThan(75.01)
})

it("gives no such warning for rounder weights", async () => {
  const { kit, spec } = account(hard.map(({ type, weight }) => ({ type, weight: Math.round(weight * 100) / 100 })))
  const plan = await kit.plan(spec)
  expect(plan.warnings).not.toContain(NEAR_OPTIMAL)
  expect(plan.cost?.hourlyUsd).toBe(75)
})
