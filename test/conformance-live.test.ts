import { type ChildProcess, spawn } from "node:child_process"
import { once } from "node:events"
import { text } from "node:stream/consumers"
import { createSimulator, type Simulator } from "@fleetkit/testing"
import { expect, it, onTestFinished } from "vitest"

const AWS = "--cloud aws --region us-east-1 --type m5.large"
const GCP = "--cloud gcp --region us-central1 --project demo --type n2-standard-2"

/** Runs the command against a simulator on loopback. */
async function run(flags: string, watch?: (simulator: Simulator, child: ChildProcess) => void) {
  const simulator = createSimulator()
  const server = await simulator.serve()
  onTestFinished(() => server.close())
  const script = ["--conditions=fleetkit-source", "--import=tsx", "scripts/conformance-live.ts"]
  const child = spawn(process.execPath, [
    ...script,
    ...`--endpoint ${server.endpoint} --template base --read-lag 0 ${flags}`.split(" "),
  ])
  watch?.(simulator, child)
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")])
  return { simulator, stdout, stderr, status }
}

it("states its cost limit, and sends nothing without the flag", async () => {
  const { simulator, stdout, stderr, status } = await run(`${AWS} --minutes 30`)
  expect(stdout).toMatch(/at most 3 m5.large machines.*at most 30 minutes/s)
  expect(stderr).toContain("Add --spend-money")
  expect([status, simulator.calls]).toEqual([2, []])
})

it("runs the checks that it is asked for, shows those it skips, and leaves nothing", async () => {
  const { simulator, stdout, status } = await run(`${GCP} --only terminate: --spend-money`)
  expect(stdout).toContain("2 passed, 0 failed and 1 skipped, of 3.")
  expect([status, simulator.truth.allMachines().length, simulator.truth.leftovers()]).toEqual([0, 5, []])
})

it("cleans up after Ctrl-C in the middle of a launch", async () => {
  const { simulator, stdout, status } = await run(`${AWS} --only groups: --spend-money`, (cloud, child) =>
    cloud.onCall({ after: ({ action }) => action === "CreateFleet" && child.kill("SIGINT") }),
  )
  expect(stdout).toMatch(/Interrupted. Cleaning up.*stopped groups:.*0 passed, 0 failed/s)
  expect([status, simulator.truth.allMachines().length, simulator.truth.leftovers()]).toEqual([1, 2, []])
})
