import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { Readable } from "node:stream"
import type { NodeGroupExplanation } from "@fleetkit/core"
import { createSimulator } from "@fleetkit/testing"
import { afterAll, describe, expect, it } from "vitest"
import { stringify } from "yaml"
import { hasShared, sharedPath } from "../../../test/support/shared.ts"
import { useWire } from "../../../test/support/wire.ts"
import { main } from "../src/main.ts"
import { answering, run } from "./harness.ts"

const connect = useWire()
const folder = mkdtempSync(join(tmpdir(), "fleetkit-groups-"))
afterAll(() => rmSync(folder, { recursive: true }))

function save(name: string, content: string | Uint8Array): string {
  writeFileSync(join(folder, name), content)
  return join(folder, name)
}

async function groups(...args: string[]) {
  const text = { stdout: "", stderr: "" }
  const stream = (name: keyof typeof text) => ({ write: (chunk: string) => (text[name] += chunk) })
  const io = { stdin: Readable.from([]), stdout: stream("stdout"), stderr: stream("stderr") }
  const env = { PATH: process.env["PATH"], HOME: folder }
  return { status: await main(["groups", ...args], { ...io, env, signal: new AbortController().signal }), ...text }
}

const explain = async (...args: string[]) =>
  JSON.parse((await groups("explain", "--json", ...args)).stdout) as NodeGroupExplanation

const node = (name: string, memory: string, labels: object) => ({
  kind: "Node",
  metadata: { name, labels },
  spec: { providerID: `aws:///us-east-1a/${name}` },
  status: { capacity: { cpu: "4", memory }, allocatable: { cpu: "4" } },
})

describe("groups explain", () => {
  const list = {
    kind: "List",
    items: [
      node("a", "16200000Ki", { "eks.amazonaws.com/nodegroup": "one", constructor: "x" }),
      node("b", "15900000Ki", { "eks.amazonaws.com/nodegroup": "two" }),
    ],
  }
  const file = save("nodes.json", JSON.stringify(list, null, 2))

  it("prints every reason, and flags that make the two similar", async () => {
    const { status, stdout } = await groups("explain", file)
    expect(status).toBe(0)
    expect(stdout).toContain("2 nodes in 2 sets, by Cluster Autoscaler's aws rules")
    expect(stdout).toContain("capacity memory is 16200000Ki against 15900000Ki")
    const flags = /Similar with (.*)/.exec(stdout)![1]!.split(" ")
    expect(flags).toEqual(["--memory-difference-ratio=0.01852", "--balancing-ignore-label=constructor"])
    expect((await explain(file, ...flags)).sets).toHaveLength(1)
    expect((await explain(file, ...flags, "--cloud-provider", "generic")).sets).toHaveLength(2)
  })

  it("reads YAML saved by PowerShell like clean JSON", async () => {
    const windows = Buffer.from(`\ufeff${stringify(list).replaceAll("\n", "\r\n")}`, "utf16le")
    expect(await explain(save("nodes.yaml", windows))).toEqual(await explain(file))
  })

  it("reads standard input, given -", async () => {
    const piped = await run(["groups", "explain", "-", "--json"], answering(stringify(list)))
    expect(piped.json()).toEqual(await explain(file))
  })

  it("compares free resources, given pods", async () => {
    const metadata = { name: "agent", ownerReferences: [{ kind: "DaemonSet" }] }
    const spec = { nodeName: "a", containers: [{ resources: { requests: { cpu: "1" } } }] }
    const pods = save("pods.json", JSON.stringify({ kind: "PodList", items: [{ metadata, spec }] }))
    const { nearMisses, warnings } = await explain(file, "--pods", pods)
    expect(warnings).toEqual([])
    expect(nearMisses[0]!.differences).toContainEqual(expect.objectContaining({ field: "free.cpu", a: "3", b: "4" }))
  })

  it("warns of a pods file that changes nothing", async () => {
    const { warnings } = await explain(file, "--pods", save("no-pods.json", '{ "kind": "List", "items": [] }'))
    expect(warnings).toEqual([expect.stringContaining("no-pods.json requests anything of these nodes")])
  })

  it("keeps a label's text from acting on the terminal or a shell", async () => {
    const odd = save(
      "odd.json",
      JSON.stringify([node("a\u001b[2J", "1", { "$(x)": "\u009b" }), node("b", "1", { c: "" })]),
    )
    const { stdout } = await groups("explain", odd)
    expect(stdout.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u)
    expect(stdout).toContain("--balancing-ignore-label='$(x)'")
  })

  it.each([
    [[save("bad.json", JSON.stringify(node("a", "16GB", {})))], 'bad.json: Node "a", status.capacity.memory'],
    [[save("unnamed.json", JSON.stringify(node("", "1", {})))], "metadata.name: expected some text"],
    [[save("group.json", JSON.stringify({ AutoScalingGroupName: "" }))], "AutoScalingGroupName: expected a name"],
    [[save("cut.json", '{\n"items": [\n')], "line"],
    [[file, "--memory-difference-ratio", "5%"], "--memory-difference-ratio"],
    [[file, "--prefix", "web"], "either a FILE"],
    [[], "either a FILE"],
  ])("refuses bad input (%#)", async (args, message) => {
    expect(await groups("explain", ...args)).toMatchObject({
      status: 2,
      stdout: "",
      stderr: expect.stringContaining(message),
    })
  })
})

describe.skipIf(!hasShared)("groups explain, on real files", () => {
  // The number of groups in each set, and then the number left out.
  const EXPECTED: Record<string, [number[], number] | RegExp> = {
    "eks-2-nodegroups-spot-and-on-demand.json": [[2, 1, 1, 1], 0],
    "eks-arm64-nodelist.json": [[2], 0],
    "eks-gpu-p3dn.json": [[8], 0],
    "eks-spot-3-types-2-zones.json": [[4, 2, 2], 0],
    "gke-autopilot-no-labels.yaml": [[1], 0],
    "gke-c2d.json": [[6], 0],
    "gke-gpu-n1.json": [[2], 0],
    "gke-single-node-2019.yaml": [[1], 0],
    "docs-cli-example.json": [[1], 0],
    "docs-weighted-ELIDED.json": /line \d+/,
    "recorded-5-groups.json": [[1, 1], 3],
    "recorded-mixed-instances.json": [[1], 0],
  }

  it.each(["kubernetes-nodes", "auto-scaling-groups"])("%s", async (kind) => {
    for (const name of readdirSync(sharedPath(`data/samples/${kind}`))) {
      const path = sharedPath(`data/samples/${kind}/${name}`)
      const [expected, { status, stderr }] = [EXPECTED[name], await groups("explain", path)]
      if (expected instanceof RegExp) {
        expect([status, stderr], name).toEqual([2, expect.stringMatching(expected)])
        continue
      }
      const { sets, leftOut } = await explain(path)
      expect([status, sets.map((set) => set.groups.length), leftOut.length], name).toEqual([0, ...expected!])
    }
  })
})

describe.each([
  ["aws", "us-east-1", "m5.large", ["us-east-1a", "us-east-1b", "us-east-1c"]],
  ["gcp", "us-central1", "n2-standard-2", ["us-central1-a", "us-central1-b", "us-central1-c"]],
])("groups scale on %s", (cloud, region, type, zones) => {
  function account() {
    const nodeGroups = [1, 3, 6, 2].map((size, i) => {
      return {
        name: `web-${i}`,
        zone: zones[i % 3]!,
        type,
        size,
        labels: { role: i < 3 ? "web" : "db" },
        tags: { team: "a" },
      }
    })
    const simulator = createSimulator({ scenario: { nodeGroups } })
    const flags = ["--tag", "team=a", "--cloud", cloud, "--region", region, "--endpoint", connect(simulator).endpoint]
    const sizes = () =>
      nodeGroups.map(({ name }) => simulator.truth.groups().find((group) => group.name === name)!.size)
    return { simulator, sizes, flags, scale: (...args: string[]) => groups("scale", ...flags, ...args) }
  }

  it("scales 1, 3 and 6 to 18, and says why a fourth is left out", async () => {
    const { scale, sizes, flags } = account()
    expect((await explain(...flags)).sets.map(({ size }) => size)).toEqual([10, 2])
    expect(await scale("--to", "18", "--dry-run")).toMatchObject({ status: 0, stdout: expect.stringContaining("+5") })
    expect((await scale("--to", "18")).status).toBe(2)
    expect(sizes()).toEqual([1, 3, 6, 2])

    const { status, stdout, stderr } = await scale("--to", "18", "--yes", "--json")
    expect([status, sizes(), JSON.parse(stdout).shortfall]).toEqual([0, [6, 6, 6, 2], 0])
    expect(stderr).toContain('label role is "web" against "db"')
    expect((await scale("--to", "19", "--max-size", "6", "--yes")).status).toBe(3)
  })

  it("shrinks only through a drain command", async () => {
    const { scale, sizes, simulator } = account()
    expect(await scale("--to", "9", "--yes")).toMatchObject({ status: 2, stderr: expect.stringContaining("--drain") })
    expect([(await scale("--to", "9", "--yes", "--drain", "exit 1")).status, sizes()]).toEqual([3, [1, 3, 6, 2]])

    const { status } = await scale("--to", "9", "--yes", "--drain", `echo "$FLEETKIT_NODE" > "$HOME/${cloud}"`)
    const ended = simulator.truth.allMachines().filter(({ endReason }) => endReason)
    expect([status, sizes()]).toEqual([0, [1, 3, 5, 2]])
    expect(ended.map(({ name }) => `${name}\n`)).toEqual([readFileSync(join(folder, cloud), "utf8")])
  })
})
