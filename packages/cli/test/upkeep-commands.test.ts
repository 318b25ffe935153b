import { spawnSync } from "node:child_process"
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import { describe, expect, it, vi } from "vitest"
import { answering, AWS, fileWith, GCP, scratch, simulated, start } from "./harness.ts"

const until = (isTrue: () => unknown) => vi.waitUntil(isTrue, { timeout: 120_000 })
const linesOf = (path: string) => (existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : [])
/** A process that has been killed stays a zombie until something reaps it. */
const isAlive = (pid: string) =>
  /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", pid], { encoding: "utf8" }).stdout)
/** Hangs, with a child that ignores a polite signal, and notes both. */
const hanging = (log: string) => `trap '' TERM; sleep 300 & printf '%s\\n' $$ $! >> ${log}; wait`

const spec = (more: object = {}) =>
  fileWith({
    name: "web",
    capacity: { total: 2 },
    machines: ["m5.large"],
    rollout: { maxSurge: 2 },
    aws: { launchTemplate: { name: "base" } },
    ...more,
  })
const next = (more: object = {}) => spec({ labels: { release: "two" }, ...more })

async function running(more: object = {}) {
  const cloud = await simulated()
  const env = { ...cloud.env, PATH: process.env["PATH"] }
  const fleetkit = (args: string[], io = {}) => cloud.fleetkit([...args, ...AWS], { env, ...io })
  const old: string[] = (await fleetkit(["apply", spec(more), "--yes", "--json"])).json().launched
  const live = () => cloud.simulator.truth.machines().flatMap(({ id, state }) => (state === "running" ? id : []))
  return { ...cloud, fleetkit, old: old.toSorted(), live: () => live().toSorted(), log: join(scratch(), "log") }
}

describe("roll", () => {
  it("checks each successor before it drains the old machine, and shows its progress", async () => {
    const { fleetkit, old, live, log } = await running()
    const hook = (name: string) => [`--${name}`, `echo noise; echo ${name} $FLEETKIT_NODE_ID $# >> ${log}`]
    const { status, stderr, json } = await fleetkit([
      "roll",
      next(),
      ...hook("ready"),
      ...hook("drain"),
      "-y",
      "--json",
    ])
    expect([status, json().remaining, json().removed.toSorted(), json().launched.toSorted()]).toEqual([
      0,
      0,
      old,
      live(),
    ])
    const lines = linesOf(log)
    const beforeDrain = lines.slice(
      0,
      lines.findIndex((line) => line.startsWith("drain")),
    )
    expect(beforeDrain).toEqual(expect.arrayContaining(live().map((id) => `ready ${id} 0`)))
    expect(lines.filter((line) => line.startsWith("drain")).toSorted()).toEqual(old.map((id) => `drain ${id} 0`))
    expect(stderr).toMatch(/Replaced 0 of 2[^]*Replaced 2 of 2/)
  })

  it("asks first, and replaces a canary or a named machine alone", async () => {
    const { fleetkit, old, live } = await running()
    const declined = await fleetkit(["roll", next(), "--max-machines", "1"], answering("n\n"))
    expect([declined.status, live()]).toEqual([2, old])
    expect(declined.stderr).toContain("replace at most 1 of the replaceable machines?")
    const canary = await fleetkit(["roll", next(), "--max-machines", "1"], answering("y\n"))
    expect(canary).toMatchObject({ status: 0, stdout: expect.stringContaining("is done, with 1 machine left") })
    const named = live().find((id) => !old.includes(id))!
    expect((await fleetkit(["roll", next(), "--id", named, "-y", "--json"])).json().removed).toEqual([named])
  })

  it("fails and takes nothing down when no successor gets ready, and says why once", async () => {
    const { fleetkit, old, live } = await running()
    const ready = `case $FLEETKIT_NODE_JSON in *two*) printf 'no \\033[2Janswer\\n' >&2; exit 7; esac`
    const bad = next({ rollout: { maxSurge: 1, readyTimeoutSeconds: 1 } })
    const { status, stdout, stderr } = await fleetkit(["roll", bad, "--ready", ready, "-y"])
    expect([status, live()]).toEqual([1, old])
    expect(stdout).toContain("The roll stopped, with 2 machines left")
    expect(stderr.match(/--ready exited with 7 for i-\w+: no .+answer/g)).toHaveLength(1)
    expect(stderr).not.toContain("\u001B")
  })

  it("fails an apply in the same way, when it must replace machines", async () => {
    const { fleetkit, old, live } = await running()
    const bad = next({ capacity: { total: 2, default: "spot" }, rollout: { maxSurge: 1, readyTimeoutSeconds: 1 } })
    const ready = "test $FLEETKIT_NODE_MARKET = on-demand && test $FLEETKIT_NODE = $FLEETKIT_NODE_ID"
    const { json, status } = await fleetkit(["apply", bad, "--ready", ready, "-y", "--json"])
    expect([status === 0, json().stopped, live()]).toEqual([false, expect.stringContaining("ready"), old])
  })
})

describe("--drain", () => {
  it.each([
    ["apply", () => [spec({ capacity: { total: 0 } })], 0],
    ["release", (old: string[]) => [spec(), ...old.flatMap((id) => ["--id", id])], 1],
    ["destroy", () => [spec()], 1],
  ])("keeps from %s the machine that it refuses", async (command, operands, exit) => {
    const { fleetkit, old, live } = await running()
    const drain = `test $FLEETKIT_NODE_ID != ${old[0]}`
    const { status, json } = await fleetkit([command, ...operands(old), "--drain", drain, "-y", "--json"])
    expect([status, json().kept, live()]).toEqual([exit, [{ id: old[0], reason: "busy" }], [old[0]]])
  })

  it("is asked by reap", async () => {
    const { fleetkit } = await running({ capacity: { total: 0 } })
    await fleetkit(["acquire", spec({ capacity: { total: 1 } }), "--key", "job", "--expires-in", "1", "-y"])
    const reaped = async () => (await fleetkit(["reap", "web", "--drain", "false", "-y", "--json"])).json().kept[0]
    expect(await until(reaped)).toMatchObject({ reason: "busy" })
  })

  it("gets the machine in variables, where a label stays text", async () => {
    const labels = { note: "$(exit 1); `exit 1` 'a' \"b\"" }
    const { fleetkit, old, log } = await running({ labels })
    const names = ["ID", "TYPE", "ZONE", "MARKET", "PRIVATE_ADDRESS", "PUBLIC_ADDRESS", "JSON"]
    const drain = `printenv ${names.map((name) => `FLEETKIT_NODE_${name}`).join(" ")} > ${log}`
    expect((await fleetkit(["release", spec(), "--id", old[0]!, "--drain", drain, "-y"])).status).toBe(0)
    const values = linesOf(log)
    const node = JSON.parse(values.pop()!)
    expect(values).toEqual([old[0], "m5.large", node.zone, "on-demand", node.privateAddress, node.publicAddress ?? ""])
    expect(node.labels).toEqual(labels)
  })

  it("is killed with its children when it hangs, and the machine stays", async () => {
    const { fleetkit, old, live, log } = await running()
    const { json } = await fleetkit([
      "destroy",
      spec(),
      "--drain",
      hanging(log),
      "--drain-timeout",
      "1",
      "-y",
      "--json",
    ])
    expect([json().kept[0].reason, live(), linesOf(log).length]).toEqual(["drain-timed-out", old, 4])
    await until(() => !linesOf(log).some(isAlive))
  })

  it("does not wait for what it leaves in the background, nor let it run on", async () => {
    const { fleetkit, live, log } = await running()
    const { status } = await fleetkit(["destroy", spec(), "--drain", `sleep 300 & echo $! >> ${log}`, "-y"])
    expect([status, live(), linesOf(log).length]).toEqual([0, [], 2])
    await until(() => !linesOf(log).some(isAlive))
  })
})

it.each([
  [["roll", "--max-machines", "1.5", ...AWS], "--max-machines: expected a whole number"],
  [["roll", "--ready", " ", ...AWS], "--ready needs a value"],
  [["destroy", "--drain-timeout", "5", ...AWS], "no effect without --drain"],
  [["keep", "--interval", "0", ...AWS], "--interval: expected a number above 0"],
  [["keep", "--notices", "my-queue", ...AWS], "--notices: expected a queue's URL"],
  [["keep", "--notices", "http://127.0.0.1:9/1/queue", ...GCP], "only inside the VM"],
  [["keep", "--shared-queue", ...AWS], "no effect without --notices"],
])("refuses %j before any call", async (args, message) => {
  const { fleetkit, simulator } = await simulated()
  const { status, stderr } = await fleetkit([...args, spec(), "-y"])
  expect([status, stderr, simulator.calls]).toEqual([2, expect.stringContaining(message), []])
})

it.each(["roll", "keep"])("%s refuses a saved plan and a bad spec, and waits for a yes", async (command) => {
  const { fleetkit, writes } = await simulated()
  const plan = join(scratch(), "plan.json")
  await fleetkit(["plan", spec(), ...AWS, "--out", plan])
  for (const args of [[plan, "-y"], [spec({ machines: ["m5.lrage"] }), "-y"], [spec()]])
    expect((await fleetkit([command, ...args, ...AWS])).status).toBe(2)
  expect(writes()).toEqual([])
})

describe("in a process of its own", () => {
  it("a roll stops on SIGINT, ends its hooks, and is finished by the next", async () => {
    const { fleetkit, endpoint, old, live, log } = await running()
    const { child, status } = start([
      "roll",
      next(),
      ...AWS,
      "--endpoint",
      endpoint,
      "--drain",
      hanging(log),
      "-y",
      "--json",
    ])
    await until(() => linesOf(log).length === 4)
    expect(linesOf(log).every(isAlive)).toBe(true)
    child.kill("SIGINT")
    const { error, nodes } = JSON.parse(await text(child.stdout))
    expect([await status, error.tag, nodes.length]).toEqual([1, "Aborted", 4])
    await until(() => !linesOf(log).some(isAlive))
    const { launched, removed } = (await fleetkit(["roll", next(), "-y", "--json"])).json()
    expect([launched, removed.toSorted(), live().length]).toEqual([[], old, 2])
  })

  it("a keeper replaces a lost machine, tells of a shortfall, and exits 0 on SIGTERM", async () => {
    const { endpoint, simulator } = await simulated()
    const { child, status, stderr } = start([
      "keep",
      spec(),
      ...AWS,
      "--endpoint",
      endpoint,
      "--interval",
      "0.2",
      "-y",
      "--json",
    ])
    let said = ""
    child.stderr.on("data", (chunk) => (said += chunk))
    await until(() => said.includes("The fleet has 2 machines"))
    simulator.terminate({ count: 1 })
    await until(() => simulator.truth.allMachines().length === 3)
    simulator.update({ stock: [{ count: 0 }] })
    simulator.terminate({ ids: [simulator.truth.machines()[0]!.id] })
    await until(() => said.includes("> Short by 1 machine"))
    child.kill("SIGTERM")
    expect([JSON.parse(await text(child.stdout)).nodes.length, await status]).toEqual([1, 0])
    expect(await stderr).not.toContain("Failed")
  })
})
