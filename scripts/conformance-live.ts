// Runs the driver conformance suite against a real account. It launches machines, which cost money.
import { parseArgs } from "node:util"
import { aws } from "@fleetkit/aws"
import { type Driver, FleetkitError, type FleetSpec } from "@fleetkit/core"
import { gcp } from "@fleetkit/gcp"
import { type DriverCheck, driverConformance } from "@fleetkit/testing"

const USAGE = `Usage: npm run conformance:live -- --cloud aws|gcp --region R --template NAME --type TYPE --spend-money
  --project P        the Google Cloud project
  --subnet ID        an AWS subnet; the default VPC when absent
  --only TEXT        only the checks whose names contain this
  --minutes N        stop and clean up after this long (180)
  --read-lag N       the seconds that listings may lag (90)
  --endpoint URL     another endpoint. A loopback one gets placeholder credentials`

const text = { type: "string" } as const
const OPTIONS = {
  cloud: text,
  region: text,
  project: text,
  template: text,
  type: text,
  subnet: text,
  only: text,
  endpoint: text,
  minutes: { ...text, default: "180" },
  "read-lag": { ...text, default: "90" },
  "spend-money": { type: "boolean" },
} as const

type Flags = ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>["values"]

function required(flags: Flags, name: "cloud" | "region" | "project" | "template" | "type"): string {
  const value = flags[name]
  if (!value) throw new FleetkitError("InvalidSpec", `--${name} is missing.`)
  return value
}

function numberOf(flags: Flags, name: "minutes" | "read-lag"): number {
  if (/^\d{1,4}(\.\d+)?$/.test(flags[name])) return Number(flags[name])
  throw new FleetkitError("InvalidSpec", `--${name}: ${JSON.stringify(flags[name])} is not a number from 0 to 9999.`)
}

function harnessFor(flags: Flags): { driver: () => Driver; spec: FleetSpec } {
  const { endpoint, subnet } = flags
  const [cloud, region, template] = [required(flags, "cloud"), required(flags, "region"), required(flags, "template")]
  const loopback = /^https?:\/\/(127\.0\.0\.1|localhost|\[::1\])(:\d+)?\/?$/.test(endpoint ?? "")
  const common = { region, readLagSeconds: numberOf(flags, "read-lag"), ...(endpoint && { endpoint }) }
  const spec = { name: "conformance", capacity: { total: 1 }, machines: [required(flags, "type")] }
  if (cloud === "gcp") {
    const options = { ...common, project: required(flags, "project"), ...(loopback && { accessToken: "fake" }) }
    return { driver: () => gcp(options), spec: { ...spec, gcp: { instanceTemplate: template } } }
  }
  if (cloud !== "aws")
    throw new FleetkitError("InvalidSpec", `--cloud: ${JSON.stringify(cloud)} is neither aws nor gcp.`)
  const credentials = (): { accessKeyId: string; secretAccessKey: string } | undefined =>
    loopback ? { accessKeyId: "fake", secretAccessKey: "fake" } : undefined
  return {
    driver: () => aws({ ...common, credentials: credentials(), onDemandPrices: false }),
    spec: { ...spec, aws: { launchTemplate: { name: template }, ...(subnet && { subnets: [subnet] }) } },
  }
}

/** Aborts on Ctrl-C or when time is up. npm and tsx pass each signal on, so a repeat must not end the clean-up. */
function stopSignal(minutes: number): AbortSignal {
  const controller = new AbortController()
  const stop = (why: string): void => {
    if (!controller.signal.aborted) console.log(`${why}. Cleaning up, which can take a few minutes.`)
    controller.abort(new FleetkitError("Aborted", why))
  }
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => stop("Interrupted"))
  setTimeout(() => stop(`The limit of ${minutes} minutes is reached`), minutes * 60_000).unref()
  return controller.signal
}

async function runAll(checks: readonly DriverCheck[], signal: AbortSignal): Promise<boolean> {
  const counts = { passed: 0, failed: 0, skipped: 0, stopped: 0 }
  for (const check of checks) {
    if (signal.aborted) break
    const error: unknown = await check.run(signal).catch((thrown: unknown) => thrown)
    const stopped = error !== undefined && (error === signal.reason || (error as Error).name === "AbortError")
    const outcome = check.skip ? "skipped" : stopped ? "stopped" : error === undefined ? "passed" : "failed"
    counts[outcome]++
    console.log(`${outcome.padEnd(8)}${check.name}`)
    if (outcome !== "failed") continue
    console.log((error as Error).message.replaceAll(/^/gm, " ".repeat(8)))
    // Going on would pile more machines on top of those left, and pass the stated limit.
    if (String(error).includes("could not clean up")) break
  }
  console.log(`${counts.passed} passed, ${counts.failed} failed and ${counts.skipped} skipped, of ${checks.length}.`)
  return counts.passed + counts.skipped === checks.length
}

function prepare(): { flags: Flags; minutes: number; checks: DriverCheck[] } {
  try {
    const flags = parseArgs({ options: OPTIONS }).values
    const checks = driverConformance(harnessFor(flags)).filter(({ name }) => name.includes(flags.only ?? ""))
    if (checks.every(({ skip }) => skip))
      throw new FleetkitError("InvalidSpec", "--only: no check that can run has that in its name.")
    return { flags, checks, minutes: numberOf(flags, "minutes") }
  } catch (error) {
    console.error(`${(error as Error).message}\n\n${USAGE}`)
    return process.exit(2)
  }
}

const { flags, minutes, checks } = prepare()
console.log(`Cost limit: at most 3 ${flags.type} machines at a time, with their disks, in ${flags.region},`)
console.log(`for at most ${minutes} minutes and then the clean-up. Everything is marked fleetkit-owner=conformance.`)
if (!flags["spend-money"]) {
  console.error("Nothing was sent. Add --spend-money to run it.")
  process.exit(2)
}
process.exitCode = (await runAll(checks, stopSignal(minutes))) ? 0 : 1
