import { randomUUID } from "node:crypto"
import { type Driver, FleetkitError } from "@fleetkit/core"
import type { GroupPort, NodePort } from "@fleetkit/core/driver"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { createSimulator, type DriverCheck, driverConformance, type DriverHarness, memoryDriver } from "../src/index.ts"
import { type Simulator, simulatorControls, virtualClock } from "../src/index.ts"

const TYPES = { weighted: "m5.large", counted: "n2-standard-2" } as const
type Style = keyof typeof TYPES
type Whole = Required<Driver>

function setUp(
  style: Style,
  wrap = (driver: Whole): Driver => driver,
): { simulator: Simulator; harness: DriverHarness } {
  const clock = virtualClock()
  const simulator = createSimulator({ clock, scenario: { readLagSeconds: 20, startSeconds: 10, stopSeconds: 15 } })
  const driver = (): Driver => wrap(memoryDriver(simulator, { style }) as Whole)
  const spec = { name: "small", capacity: { total: 1 }, machines: [TYPES[style]] }
  return { simulator, harness: { driver, spec, clock, controls: simulatorControls(simulator) } }
}

function named(checks: DriverCheck[], text: string): DriverCheck {
  const [check, ...others] = checks.filter(({ name }) => name.includes(text))
  if (!check || others.length > 0) throw new Error(`Not exactly one check is named "${text}".`)
  return check
}

describe.each(["weighted", "counted"] as const)("the %s memory driver", (style) => {
  const { simulator, harness } = setUp(style)
  for (const check of driverConformance(harness))
    it.skipIf(check.skip)(check.name, async () => {
      await check.run()
      expect(simulator.truth.leftovers()).toEqual([])
    })
})

const nodes = (change: (port: NodePort) => Partial<NodePort>) => (driver: Whole) => ({
  ...driver,
  nodes: { ...driver.nodes, ...change(driver.nodes) },
})
const groups = (change: (port: GroupPort) => Partial<GroupPort>) => (driver: Whole) => ({
  ...driver,
  groups: { ...driver.groups, ...change(driver.groups) },
})

const BROKEN: [fault: string, check: string, wrap: (driver: Whole) => Driver][] = [
  [
    "invents its own token",
    "returns the same machines",
    nodes((port) => ({ launch: (request) => port.launch({ ...request, token: randomUUID() }) })),
  ],
  [
    "remembers tokens only in its own memory",
    "returns the same machines",
    nodes((port) => {
      const salt = randomUUID()
      return { launch: (request) => port.launch({ ...request, token: request.token + salt }) }
    }),
  ],
  [
    "drops the launch's own labels",
    "listed with the request's labels",
    nodes((port) => ({ launch: (request) => port.launch({ ...request, labels: request.recipe.labels }) })),
  ],
  [
    "throws on partial success",
    "partial success",
    nodes((port) => ({
      launch: (request) =>
        Effect.flatMap(port.launch(request), (result) =>
          result.refusals.length > 0 ? Effect.fail(new FleetkitError("Capacity", "short")) : Effect.succeed(result),
        ),
    })),
  ],
  [
    "calls a quota a shortage",
    "a quota is told apart",
    nodes((port) => ({
      launch: (request) =>
        Effect.map(port.launch(request), (result) => ({
          ...result,
          refusals: result.refusals.map((each) => ({ ...each, kind: "capacity" as const })),
        })),
    })),
  ],
  [
    "says that a lost call had no effect",
    "may have taken effect",
    nodes((port) => ({
      launch: (request) => Effect.mapError(port.launch(request), ({ tag, message }) => new FleetkitError(tag, message)),
    })),
  ],
  [
    "turns a failed listing into an empty one",
    "fails rather than",
    nodes((port) => ({ list: (selector) => Effect.catch(port.list(selector), () => Effect.succeed([])) })),
  ],
  [
    "hides stopped machines",
    "stopped machine",
    nodes((port) => ({
      list: (selector) => Effect.map(port.list(selector), (all) => all.filter(({ state }) => state !== "stopped")),
    })),
  ],
  [
    "fails on a machine that is gone",
    "already gone",
    nodes((port) => ({
      terminate: (request) =>
        Effect.flatMap(port.terminate(request), (results) =>
          results.some(({ outcome }) => outcome === "gone")
            ? Effect.fail(new FleetkitError("NotFound", "gone"))
            : Effect.succeed(results),
        ),
    })),
  ],
  [
    "lets a group replace a removed member",
    "is not replaced",
    groups((port) => ({
      removeMembers: (request) => port.removeMembers({ ...request, targets: request.group.targets }),
    })),
  ],
  [
    "never says why a group is short",
    "a short group",
    groups((port) => ({
      list: (selector) => Effect.map(port.list(selector), (all) => all.map((group) => ({ ...group, stuck: [] }))),
    })),
  ],
  [
    "finds placement groups by anything",
    "found by id",
    (driver) => ({ ...driver, placement: { ...driver.placement, find: () => driver.placement.find({ match: {} }) } }),
  ],
]

describe("a broken driver", () => {
  it.each(BROKEN)("fails if it %s, and is still cleaned up after", async (_fault, name, wrap) => {
    const { simulator, harness } = setUp("weighted", wrap)
    await expect(named(driverConformance(harness), name).run()).rejects.toThrow(Error)
    expect(simulator.truth.leftovers()).toEqual([])
  })

  it("that cannot end machines is told what it left behind", async () => {
    const { harness } = setUp(
      "weighted",
      nodes(() => ({ terminate: () => Effect.succeed([]) })),
    )
    const run = named(driverConformance(harness), "a new token").run()
    await expect(run).rejects.toThrow(
      /could not clean up\. Destroy the fleet check-\w+ of the owner conformance.*machines: i-/,
    )
  })
})

describe("the suite", () => {
  it("names each check that it skips, with the missing port or control", () => {
    const { controls: _controls, ...harness } = setUp("weighted", ({ placement: _placement, ...rest }) => rest).harness
    const checks = driverConformance(harness)
    expect(named(checks, "found by id").name).toMatch(/\(skipped: the driver has no placement port\)$/)
    expect(named(checks, "partial success").skip).toBe("the harness has no limitStock control")
    expect(named(checks, "a new token").skip).toBeUndefined()
  })

  it("cleans up when it is aborted in the middle of a launch", async () => {
    const { simulator, harness } = setUp("counted")
    const abort = new AbortController()
    simulator.onCall({ after: ({ action }) => action === "groups.create" && abort.abort(new Error("Stopped")) })
    await expect(named(driverConformance(harness), "is not replaced").run(abort.signal)).rejects.toThrow("Stopped")
    expect(simulator.truth.allMachines()).toHaveLength(3)
    expect(simulator.truth.leftovers()).toEqual([])
  })

  it("refuses a spec that does not name a machine type", () => {
    const { harness } = setUp("weighted")
    const spec = { ...harness.spec, machines: { vcpu: { min: 2 } } }
    expect(() => driverConformance({ ...harness, spec })).toThrow("spec.machines: list the machine type")
  })
})
