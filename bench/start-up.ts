import assert from "node:assert/strict"
import { execFile } from "node:child_process"
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"
import { createFleetkit } from "@fleetkit/core"
import { type Cloud, CLOUD_NAMES, specOf, withAccount } from "./support/cloud.ts"
import { atMost, type Row } from "./support/table.ts"

/** What start-up/finish.js prints. */
interface Outcome {
  readonly wallMs: number
  readonly cpuMs: number
  readonly answer: unknown
  readonly files: readonly string[]
}

const ROOT = fileURLToPath(new URL("..", import.meta.url))
/** A fresh build beside a copy of the manifest, where the scripts can import `fleetkit` by name. */
const PACKAGE = `${ROOT}.cache/bench`
const ROUNDS = 7

const PEERS = {
  aws: {
    peerName: "EC2 SDK, one call",
    times: 2,
    own: /\/@aws-sdk\/client-ec2\//,
    foreign: /google|gaxios|gcp|grpc|proto(buf|3)/,
  },
  gcp: {
    peerName: "Compute SDK, one call",
    times: 1,
    own: /\/@google-cloud\/compute\//,
    foreign: /^\/@(aws|smithy)|^\/dist\/aws/,
  },
}

const SPEC = specOf({
  capacity: { total: 1000, onDemand: 200, default: "spot", unit: "vcpu" },
  machines: { vcpu: { min: 8, max: 32 }, memoryGiB: { min: 32 } },
})

const node = (cwd: string, ...args: string[]) => promisify(execFile)(process.execPath, args, { cwd })

async function build(): Promise<void> {
  rmSync(PACKAGE, { recursive: true, force: true })
  cpSync(`${ROOT}bench/start-up`, PACKAGE, { recursive: true })
  cpSync(`${ROOT}package.json`, `${PACKAGE}/package.json`)
  await node(ROOT, "node_modules/tsup/dist/cli-default.js", "--no-dts", "--out-dir", `${PACKAGE}/dist`)
}

/** Runs a script in a new process. Its files are named from the package, or from `node_modules`. */
async function start(script: string, ...args: string[]): Promise<Outcome> {
  const outcome = JSON.parse((await node(PACKAGE, script, ...args)).stdout) as Outcome
  const files = outcome.files.flatMap((url) => /\/(?:node_modules|\.cache\/bench(?=\/dist))(\/.*)/.exec(url)?.[1] ?? [])
  return { ...outcome, files }
}

function firstPlan(cloud: Cloud): Promise<Row[]> {
  const { peerName, times, own, foreign } = PEERS[cloud]
  return withAccount(cloud, async ({ endpoint, catalog, driver }) => {
    writeFileSync(`${PACKAGE}/catalog.json`, JSON.stringify(catalog))
    const plan = await createFleetkit({ driver: driver(), owner: "bench" }).plan(SPEC)
    const runs: { ours: Outcome; peer: Outcome }[] = []
    while (runs.length < ROUNDS) {
      const ours = await start(`${cloud}.js`, endpoint, "catalog.json", JSON.stringify(SPEC))
      const peer = await start(`${cloud}-sdk.js`, endpoint)
      assert.deepEqual(ours.answer, plan)
      assert.deepEqual(new Set(peer.answer as string[]), new Set(catalog.zones.map(({ name }) => name)))
      assert.ok(
        ours.files.some((file) => own.test(file)),
        "The list of loaded files lacks the cloud's own SDK.",
      )
      const strays = ours.files.filter((file) => foreign.test(file))
      assert.deepEqual(strays, [], `A plan on ${CLOUD_NAMES[cloud]} loaded the other cloud's code: ${strays[0]}`)
      runs.push({ ours, peer })
    }
    return Object.entries({ "wall clock": "wallMs", CPU: "cpuMs" } as const).map(([clock, field]) => {
      // Neighbours in time meet the same load, so the pair with the median ratio counts.
      const pairs = runs.map(({ ours, peer }) => ({ ours: ours[field], peer: peer[field] }))
      const middle = pairs.sort((a, b) => a.ours / a.peer - b.ours / b.peer)[ROUNDS >> 1]!
      const work = `start-up: first plan on ${CLOUD_NAMES[cloud]}, ${clock}`
      return atMost({ work, ...middle, peerName }, times)
    })
  })
}

async function checkKernel(): Promise<void> {
  const { answer, files } = await start("kernel.js")
  assert.deepEqual(answer, [3])
  assert.deepEqual(files, ["/dist/kernel.js"], "fleetkit/kernel loaded another file.")
  // Node's own modules are not files, so look for those in the text.
  assert.doesNotMatch(readFileSync(`${PACKAGE}/dist/kernel.js`, "utf8"), /^import\b|\b(?:import|require)\(/m)
}

/** Builds the package, and times new processes from their start. It throws if one loads code that it should not. */
export async function benchStartUp(): Promise<Row[]> {
  await build()
  await checkKernel()
  return [...(await firstPlan("aws")), ...(await firstPlan("gcp"))]
}
