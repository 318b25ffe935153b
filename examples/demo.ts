// The weighted fleet on both clouds, through the real SDKs, against a simulator on loopback.
import assert from "node:assert/strict"
import { readFile } from "node:fs/promises"
import { type Catalog, createFleetkit, type Driver, formatPlan, formatReport, formatStatus, parseSpec } from "fleetkit"
import { aws } from "fleetkit/aws"
import { gcp } from "fleetkit/gcp"
import { createSimulator, memoryDriver, virtualClock } from "fleetkit/testing"

process.env["AWS_EC2_METADATA_DISABLED"] = "true"
process.env["METADATA_SERVER_DETECTION"] = "none"
process.env["AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED"] = "true"

const color = process.stdout.isTTY && process.stdout.hasColors()
// On this clock, waiting for the cloud takes no time.
const clock = virtualClock()
const simulator = createSimulator({ clock })
const server = await simulator.serve()

const writes = (): number => simulator.calls.filter(({ write }) => write).length
const heading = (text: string): void => console.log(`\n${`== ${text} `.padEnd(80, "=")}\n`)

/** The simulator's made-up prices, standing in for a saved catalog. */
async function catalogOf(provider: string, region: string): Promise<Catalog> {
  const catalog = await createFleetkit({ driver: memoryDriver(simulator, { region }), owner: "demo" }).catalog()
  return { ...catalog, provider }
}

async function tour(cloud: string, driver: Driver, file: string): Promise<void> {
  const kit = createFleetkit({ driver, owner: "demo", clock })
  const text = await readFile(new URL(`../${file}`, import.meta.url), "utf8")
  const spec = parseSpec(text)

  heading(`${cloud}: ${file}`)
  console.log(text.trimEnd())

  heading(`${cloud}: plan`)
  const plan = await kit.plan(spec)
  console.log(formatPlan(plan, { color }))

  heading(`${cloud}: apply`)
  const report = await kit.apply(plan)
  console.log(formatReport(report, { color }))
  assert.equal(report.shortfall, 0, "The fleet is short.")
  assert.equal(report.nodes.length, simulator.truth.machines().length, "The report does not match the cloud.")

  heading(`${cloud}: apply again`)
  const before = writes()
  await kit.apply(spec)
  assert.equal(writes(), before, "A settled fleet was changed.")
  console.log("The fleet already matches its spec, so this made no writes.")

  heading(`${cloud}: status`)
  console.log(formatStatus(await kit.status(spec), { color }))

  heading(`${cloud}: destroy`)
  console.log(formatReport(await kit.destroy(spec.name), { color }))
  assert.deepEqual(simulator.truth.leftovers(), [], "Destroy left something behind.")
}

try {
  const { endpoint } = server
  console.log("One fleet of 2,880 vCPUs, a third on-demand and the rest spot, on each cloud in turn.")
  console.log(`The clouds' own SDKs are talking to a simulator at ${endpoint}. Its prices are made up.`)
  const onAws = aws({
    region: "us-east-1",
    endpoint,
    credentials: { accessKeyId: "fake", secretAccessKey: "fake" },
    catalog: await catalogOf("aws", "us-east-1"),
  })
  const onGcp = gcp({
    project: "demo",
    region: "us-central1",
    endpoint,
    accessToken: "fake",
    catalog: await catalogOf("gcp", "us-central1"),
  })
  await tour("AWS", onAws, "specs/weighted-fleet.yaml")
  await tour("Google Cloud", onGcp, "specs/weighted-fleet-gcp.yaml")

  const unhandled = simulator.calls.filter(({ outcome }) => outcome === "unhandled")
  assert.deepEqual(unhandled, [], "The simulator could not answer every request.")
  heading("Done")
  console.log(`${writes()} writes to a simulated cloud, and nothing left behind.`)
  console.log("To build on this, copy a starter from examples/.")
} finally {
  await server.close()
}
