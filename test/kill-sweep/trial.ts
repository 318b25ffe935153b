import { type Catalog, createFleetkit, type Fleetkit, memoryJournal, type Report } from "@fleetkit/core"
import { type Cloud, createSimulator, virtualClock } from "@fleetkit/testing"
import { expect } from "vitest"
import { Mortal } from "../support/mortal.ts"
import { driverOver } from "./drivers.ts"
import { judgeOf } from "./judge.ts"
import type { Phase, Subject } from "./subjects.ts"

const catalogs = new Map<Cloud, Promise<Catalog>>()

// Read once, as with `--catalog`: the reads that make it change nothing, and would be most of the sweep.
function catalogOf(cloud: Cloud): Promise<Catalog> {
  const simulator = createSimulator()
  const read = (): Promise<Catalog> =>
    createFleetkit({
      driver: driverOver(cloud, (_name, request) => simulator.fetch(request)),
      owner: "sweep",
    }).catalog()
  const catalog = catalogs.get(cloud) ?? read()
  catalogs.set(cloud, catalog)
  return catalog
}

/** Says whether to kill a phase at a point, given how many points it has passed. */
export type Killer = (phase: Phase, passed: number, point: string) => boolean

/**
 * Puts a fleet through its life with no pause between phases, so that listings always lag. A phase that is killed is
 * run again by a fresh client on the same journal. Returns the points at which it was killed.
 */
export async function trial({ cloud, phases }: Subject, seed: number, killer: Killer): Promise<string[]> {
  const clock = virtualClock()
  const readLagMode = seed % 2 === 0 ? "exact" : "random"
  const simulator = createSimulator({ seed, clock, scenario: { readLagSeconds: 45, readLagMode } })
  const [journal, catalog] = [memoryJournal(), await catalogOf(cloud)]
  const kills: string[] = []
  let clients = 0

  function start(life: Mortal, { spec, destroy }: Phase): Promise<Report> {
    const driver = driverOver(cloud, (name, request) => life.step(name, () => simulator.fetch(request)), catalog)
    const options = { journal: life.journal(journal), clock: life.clock(clock), seed: seed * 100 + ++clients }
    const kit: Fleetkit = createFleetkit({ driver, owner: "sweep", ...options })
    return destroy ? kit.destroy(spec.name) : kit.apply(spec)
  }

  for (const phase of phases) {
    const judge = judgeOf(simulator, phase)
    let passed = 0
    const life = new Mortal((point) => killer(phase, passed++, point))
    try {
      const outcome = await Promise.race([start(life, phase), life.died])
      if (outcome === "killed") kills.push(`${phase.name}: ${life.diedAt}`)
      judge(outcome === "killed" ? await start(new Mortal(() => false), phase) : outcome)
    } catch (error) {
      if (error instanceof Error)
        error.message = `Trial ${seed}, ${phase.name}, after kills at [${kills.join("; ")}]: ${error.message}`
      throw error
    }
  }
  clock.advance(3_600_000)
  expect(simulator.truth.leftovers(), `Trial ${seed}: left an hour later`).toEqual([])
  return kills
}
