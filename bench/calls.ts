import assert from "node:assert/strict"
import { createFleetkit } from "@fleetkit/core"
import { type Cloud, CLOUD_NAMES, specOf, withAccount } from "./support/cloud.ts"
import { atMost, formatCount, type Row } from "./support/table.ts"

/**
 * What any client must send: list the fleet, and launch if it is short. Google Cloud also has an operation to wait for,
 * and lists 500 machines a page.
 */
const FEWEST = { aws: { launch: 2, settled: 1 }, gcp: { launch: 3, settled: 2 } }
const MOST: Record<Cloud, { launch?: number; settled?: number }> = { aws: { launch: 12, settled: 8 }, gcp: {} }

/** The calls that a new client makes to launch a fleet, and that another makes to find it settled. */
function callsFor(cloud: Cloud, total: number): Promise<{ launch: number; settled: number }> {
  return withAccount(cloud, async ({ simulator, catalog, driver }) => {
    const type = catalog.machineTypes.find(({ name }) => /^(m\d+i\.xlarge|n2-standard-4)$/.test(name))!
    const spec = specOf({ capacity: { total }, machines: [type.name], distribution: { shape: "any" } })
    const apply = async (): Promise<number> => {
      const before = simulator.calls.length
      await createFleetkit({ driver: driver(), owner: "bench" }).apply(spec)
      assert.equal(simulator.truth.machines().length, total)
      return simulator.calls.length - before
    }
    return { launch: await apply(), settled: await apply() }
  })
}

/** Counts requests as the simulator receives them from the real SDKs. */
export async function benchCalls(): Promise<Row[]> {
  const rows: Row[] = []
  for (const cloud of ["aws", "gcp"] as const) {
    const [many, few] = [await callsFor(cloud, 1000), await callsFor(cloud, 10)]
    const work = `apply: calls for 1,000 machines on ${CLOUD_NAMES[cloud]}`
    for (const state of ["launch", "settled"] as const) {
      const [ours, peer, most] = [many[state], FEWEST[cloud][state], MOST[cloud][state]]
      const row = atMost({ work: `${work}, ${state}`, ours, peer, peerName: "fewest possible", format: formatCount })
      rows.push(most === undefined ? row : { ...row, target: `at most ${most} calls`, met: ours <= most })
    }
    const scaling = { ours: many.launch, peer: few.launch, peerName: "for 10", format: formatCount }
    rows.push(atMost({ work: `${work}, launch`, ...scaling }, 1))
  }
  return rows
}
