// A user's program. It is compiled in each project as ESM and as CommonJS, with that project's cloud for ./aws.ts.
import assert from "node:assert/strict"
import { createFleetkit, FleetkitError, type FleetSpec, readSpec } from "fleetkit"
import { Fleetkit } from "fleetkit/effect"
import { cheapestMix } from "fleetkit/kernel"
import { createSimulator, virtualClock } from "fleetkit/testing"
import { driverAt } from "./aws.ts"

async function main(file: string): Promise<void> {
  const clock = virtualClock()
  const simulator = createSimulator({ clock })
  const server = await simulator.serve()
  try {
    const kit = createFleetkit({ driver: driverAt(server.endpoint), owner: "consumer", clock })
    const spec: FleetSpec = await readSpec(file)
    const report = await kit.apply(await kit.plan(spec))
    assert.equal(report.shortfall, 0)
    assert.ok(report.nodes.reduce((units, { weight }) => units + weight, 0) >= 2880)
    assert.equal(report.nodes.length, simulator.truth.machines().length)
    assert.deepEqual((await kit.plan(spec)).steps, [])

    // @ts-expect-error The types are real, and not `any`.
    await assert.rejects(kit.plan({ ...spec, mode: "sometimes" }), FleetkitError)
    // A driver throws the same class as core.
    assert.throws(() => driverAt("not a URL"), FleetkitError)

    await kit.destroy(spec.name)
    assert.deepEqual(simulator.truth.leftovers(), [])
    assert.ok(simulator.calls.every(({ outcome }) => outcome !== "unhandled"))
    console.log(`${report.nodes.length} machines came and went`)
  } finally {
    await server.close()
  }
}

assert.equal(typeof Fleetkit.layer, "function")
assert.deepEqual(cheapestMix([{ weight: 4, price: 1 }], 10).counts, [3])
void main(process.argv[2] ?? "")
