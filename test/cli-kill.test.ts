import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtemp, rm, writeFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import type { Mode, Report } from "@fleetkit/core"
import { type Cloud, createSimulator } from "@fleetkit/testing"
import { afterAll, expect, it, onTestFinished } from "vitest"
import { bundle } from "./support/bundle.ts"

const CLOUDS = {
  aws: { type: "m5.large", listing: "DescribeInstances", flags: ["--region", "us-east-1"] },
  gcp: { type: "n2-standard-2", listing: "instances.list", flags: ["--region", "us-central1", "--project", "demo"] },
}

// The CLI allows for 90 seconds of lag, so the cloud must not stand still for longer.
const LONGEST_PAUSE_MS = 60_000

const cli = await bundle("packages/cli/src/bin.ts")
afterAll(() => cli.remove())

/** Real time, which can stand still after a kill, so that even a slow start's first listing lags. */
function pausableClock(): { now(): number; pause(): void; resume(): void } {
  let lost = 0
  let pausedAt: number | undefined
  const paused = (): number => (pausedAt === undefined ? 0 : Math.min(Date.now() - pausedAt, LONGEST_PAUSE_MS))
  let latest = 0
  return {
    now: () => (latest = Math.max(latest, Date.now() - lost - paused())),
    pause: () => void (pausedAt = Date.now()),
    resume() {
      lost += paused()
      pausedAt = undefined
    },
  }
}

/** Kills an apply once the cloud has carried out its nth write, and runs it again. False if it makes fewer writes. */
async function killAndRunAgain(cloud: Cloud, mode: Mode, nth: number): Promise<boolean> {
  const clock = pausableClock()
  const simulator = createSimulator({ clock, scenario: { readLagSeconds: 2 } })
  const [server, folder] = await Promise.all([simulator.serve(), mkdtemp(join(tmpdir(), "fleetkit-kill-"))])
  onTestFinished(() => Promise.all([server.close(), rm(folder, { recursive: true })]).then(() => {}))
  const file = join(folder, "fleet.json")
  const capacity = { total: 3, onDemand: 1, spot: 2 }
  const blocks = { aws: { launchTemplate: { name: "base" } }, gcp: { instanceTemplate: "base" } }
  await writeFile(
    file,
    JSON.stringify({
      name: "web",
      mode,
      capacity,
      machines: [CLOUDS[cloud].type],
      ...(mode === "instant"
        ? { atomic: true, placement: { strategy: "cluster" } }
        : { distribution: { shape: "any" } }),
      ...blocks,
    }),
  )

  const flags = [
    "--cloud",
    cloud,
    ...CLOUDS[cloud].flags,
    "--endpoint",
    server.endpoint,
    "--journal",
    join(folder, "journal"),
  ]
  async function apply(killAt: number): Promise<{ stdout: string; stderr: string; end: unknown }> {
    const child = spawn(process.execPath, [cli.file, "apply", file, ...flags, "--yes", "--json"])
    onTestFinished(() => void child.kill("SIGKILL"))
    let writes = 0
    const unhook = simulator.onCall({
      after({ action, write, outcome }) {
        if (!child.killed && action === CLOUDS[cloud].listing) clock.resume()
        // How often a write is refused for a lagging template depends on the machine's speed, and changes nothing.
        if (!write || outcome !== "ok" || ++writes !== killAt) return undefined
        child.kill("SIGKILL")
        clock.pause()
        return "drop"
      },
    })
    const [stdout, stderr, [status, signal]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, "exit"),
    ])
    unhook()
    return { stdout, stderr, end: signal ?? status }
  }

  const first = await apply(nth)
  const last = first.end === "SIGKILL" ? await apply(Infinity) : first
  const when = `killed after write ${nth}\n${last.stderr}`
  expect(last.end, when).toBe(0)
  // Every machine there has ever been, so that a double launch cannot hide behind a later trim.
  const machines = simulator.truth.allMachines()
  expect(machines.map(({ market, state }) => `${market} ${state}`).toSorted(), when).toEqual([
    "on-demand running",
    "spot running",
    "spot running",
  ])
  expect(simulator.truth.placementGroups(), when).toHaveLength(mode === "instant" ? 1 : 0)
  const { nodes } = JSON.parse(last.stdout) as Report
  expect(nodes.map(({ id }) => id).toSorted(), when).toEqual(machines.map(({ name }) => name).toSorted())
  return first.end === "SIGKILL"
}

it.each([
  ["aws", "instant"],
  ["aws", "maintain"],
  ["gcp", "instant"],
  ["gcp", "maintain"],
] as const)(
  "on %s in %s mode, an apply that is killed after any one write and run again gives exactly the fleet asked for",
  async (cloud, mode) => {
    let kills = 0
    while (await killAndRunAgain(cloud, mode, kills + 1)) kills++
    expect(kills).toBeGreaterThanOrEqual(2)
  },
  900_000,
)
