import assert from "node:assert/strict"
import { createHash } from "node:crypto"
import { createFleetkit, type Driver, type Fleetkit, type FleetSpec, type Plan } from "@fleetkit/core"
import type { Machine } from "@fleetkit/core/driver"
import * as Effect from "effect/Effect"
import { loadCatalog } from "./support/catalog.ts"
import { type Account, specOf, withAccount } from "./support/cloud.ts"
import { allocatedBytes } from "./support/memory.ts"
import { atMost, formatBytes, formatCount, type Row } from "./support/table.ts"
import { timeInTurn } from "./support/timing.ts"

const OWNER = "bench"

/** The AWS driver, answering from memory what it first read from the account, so that only planning is timed. */
async function offline(account: Account, spec: FleetSpec, machines: readonly Machine[]): Promise<Fleetkit> {
  const real = account.driver()
  const catalog = await Effect.runPromise(real.catalog)
  const resolution = await Effect.runPromise(real.resolve(spec, catalog))
  const none = { list: () => Effect.succeed([]) }
  const driver: Driver = {
    ...real,
    account: Effect.succeed(await Effect.runPromise(real.account)),
    catalog: Effect.succeed(catalog),
    resolve: () => Effect.succeed(resolution),
    nodes: { ...real.nodes, list: () => Effect.succeed(machines) },
    groups: { ...real.groups!, ...none },
    templates: { ...real.templates!, ...none },
  }
  return createFleetkit({ driver, owner: OWNER })
}

const mixed = { total: 2881, onDemand: 800, default: "spot", unit: "vcpu" } as const
const anyType = { vcpu: { min: 1 } }

const FROM_REQUIREMENTS: Record<string, FleetSpec> = {
  "8 to 32 vCPUs, even": specOf({
    capacity: mixed,
    machines: { vcpu: { min: 8, max: 32 }, memoryGiB: { min: 32 } },
    distribution: { shape: "even" },
  }),
  "any size, balanced": specOf({ capacity: mixed, machines: anyType }),
  "any size, any zone": specOf({ capacity: mixed, machines: anyType, distribution: { shape: "any" } }),
  "any size, one zone": specOf({ capacity: mixed, machines: anyType, distribution: { shape: "any-single-zone" } }),
  "any size, maintain": specOf({ capacity: mixed, machines: anyType, mode: "maintain" }),
}

async function fromRequirements(account: Account): Promise<Row[]> {
  const { text, machineTypes } = loadCatalog()
  const rows: Row[] = []
  for (const [name, spec] of Object.entries(FROM_REQUIREMENTS)) {
    const kit = await offline(account, spec, [])
    const plan = await kit.plan(spec)
    assert.deepEqual(plan, await createFleetkit({ driver: account.driver(), owner: OWNER }).plan(spec))
    assert.ok(plan.markets.every(({ planned, target }) => planned >= target))
    const ms = await timeInTurn(
      () => kit.plan(spec),
      () => JSON.parse(text),
      { rounds: 15, runs: 10 },
    )
    const work = `plan: requirements over ${formatCount(machineTypes.length)} types, ${name}`
    rows.push(atMost({ work, ...ms, peerName: "JSON.parse" }, 5))
  }
  return rows
}

const SAMPLE = 100
const total = (plan: Plan, field: "kept" | "added" | "removed"): number =>
  plan.machines.reduce((sum, row) => sum + row[field], 0)

/** The share of the fleet's size that exists, and the share that the spec asks for. */
const AGAINST_EXISTING = {
  settled: { exists: 1, wanted: 1 },
  "shrunk by half": { exists: 1, wanted: 0.5 },
  "grown from half": { exists: 0.5, wanted: 1 },
}

async function largeFleets(account: Account): Promise<Row[]> {
  const machines = account.catalog.machineTypes
    .filter(({ vcpu, arch, gpus, offerings }) => vcpu === 4 && arch === "x86_64" && !gpus && offerings.length >= 5)
    .slice(0, 8)
    .map(({ name }) => name)
  const sized = (total: number): FleetSpec =>
    specOf({ capacity: { total, onDemand: total / 5, default: "spot" }, machines })

  // A large fleet is many copies of a small one that was really launched and listed.
  const driver = account.driver()
  await createFleetkit({ driver, owner: OWNER }).apply(sized(SAMPLE))
  const sample = JSON.stringify(await Effect.runPromise(driver.nodes.list({ "fleetkit-owner": OWNER })))
  let made = 0
  const newId = (): string => ["i-0", createHash("sha256").update(String(made++)).digest("hex").slice(0, 16)].join("")
  const fleetOf = (size: number): Machine[] =>
    Array.from({ length: size / SAMPLE }, () =>
      (JSON.parse(sample) as Machine[]).map((machine) => ({ ...machine, id: newId() })),
    ).flat()

  const rows: Row[] = []
  for (const [name, { exists, wanted }] of Object.entries(AGAINST_EXISTING)) {
    const plannerAt = async (size: number): Promise<() => Promise<Plan>> => {
      const spec = sized(size * wanted)
      const kit = await offline(account, spec, fleetOf(size * exists))
      const plan = await kit.plan(spec)
      assert.deepEqual(
        [total(plan, "kept"), total(plan, "added"), total(plan, "removed")],
        [Math.min(exists, wanted), Math.max(0, wanted - exists), Math.max(0, exists - wanted)].map((x) => x * size),
      )
      return () => kit.plan(spec)
    }
    const [large, small] = [await plannerAt(100_000), await plannerAt(10_000)]
    // Ten small plans in a row, so that they too pay for collecting their garbage.
    const tenSmall = async (): Promise<void> => {
      for (let run = 0; run < 10; run++) await small()
    }
    const ms = await timeInTurn(large, tenSmall, { rounds: 9 })
    const bytes = { ours: await allocatedBytes(large), peer: await allocatedBytes(small), format: formatBytes }
    const [work, peerName] = [`plan: 100,000 machines, ${name}`, "at 10,000"]
    rows.push(
      atMost({ work: `${work}, time`, ours: ms.ours, peer: ms.peer / 10, peerName }, 15),
      atMost({ work: `${work}, memory`, ...bytes, peerName }, 15),
    )
  }
  return rows
}

/** Measures whole `plan` calls, from checking the spec to the finished plan. */
export function benchPlanning(): Promise<Row[]> {
  return withAccount("aws", async (account) => [...(await fromRequirements(account)), ...(await largeFleets(account))])
}
