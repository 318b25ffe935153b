import assert from "node:assert/strict"
import { readFileSync } from "node:fs"
import { indexSimilar, parseQuantity, type TemplateNode } from "../packages/kernel/src/index.ts"
import { hasShared, sharedPath } from "../test/support/shared.ts"
import { retainedBytes } from "./support/memory.ts"
import { pairwise } from "./support/pairwise.ts"
import { seededRandom } from "./support/random.ts"
import { atMost, fasterBy, formatBytes, type Row } from "./support/table.ts"
import { median, time, timeOnce } from "./support/timing.ts"

const OPTIONS = { provider: "aws" } as const

const parse = (text: string): TemplateNode[] => JSON.parse(text) as TemplateNode[]

function allSimilar(nodes: readonly TemplateNode[]): number[][] {
  const index = indexSimilar(nodes, OPTIONS)
  return nodes.map((_, i) => index.similarTo(i))
}

/** Groups in sets of four zones, with labels and resources shaped like those of EKS nodes. */
function synthetic(count: number): TemplateNode[] {
  const random = seededRandom(1)
  return Array.from({ length: count }, (_, i) => {
    const cpu = 2 ** (1 + ((i >> 2) % 5))
    const [type, zone] = [`m6i.${cpu / 2}xlarge`, `us-east-1${"abcd"[i % 4]}`]
    const memory = Math.round(cpu * 4e6 * (1 + random() * 0.02))
    const rest = { "ephemeral-storage": "104845292Ki", "hugepages-1Gi": "0", "hugepages-2Mi": "0", pods: "58" }
    const labels = {
      "kubernetes.io/arch": "amd64",
      "kubernetes.io/os": "linux",
      "kubernetes.io/hostname": `template-node-for-group-${i}`,
      "node.kubernetes.io/instance-type": type,
      "beta.kubernetes.io/instance-type": type,
      "topology.kubernetes.io/region": "us-east-1",
      "topology.kubernetes.io/zone": zone,
      "failure-domain.beta.kubernetes.io/region": "us-east-1",
      "failure-domain.beta.kubernetes.io/zone": zone,
      "topology.ebs.csi.aws.com/zone": zone,
      "eks.amazonaws.com/nodegroup": `group-${i}`,
      "eks.amazonaws.com/capacityType": "ON_DEMAND",
      team: `team-${(i >> 2) % 47}`,
    }
    const capacity = { cpu: `${cpu}`, memory: `${memory}Ki`, ...rest }
    const allocatable = { cpu: `${cpu * 1000 - 80}m`, memory: `${memory - 1e6}Ki`, ...rest }
    return { name: `group-${i}`, labels, capacity, allocatable, requested: { cpu: "255m", memory: "400Mi" } }
  })
}

/** Ten copies, each with its memory moved a little: more distinct quantities, and ten times the similar groups each. */
function tenfold(nodes: readonly TemplateNode[]): TemplateNode[] {
  const nudge = (resources: TemplateNode["capacity"] = {}, by: number): TemplateNode["capacity"] =>
    resources.memory && by > 0
      ? { ...resources, memory: `${parseQuantity(resources.memory).milli / 1_024_000n + BigInt(by * 4)}Ki` }
      : resources
  return Array.from({ length: 10 }, (_, copy) =>
    nodes.map((node) => ({
      ...node,
      name: `${node.name}-${copy}`,
      capacity: nudge(node.capacity, copy),
      allocatable: nudge(node.allocatable, copy),
    })),
  ).flat()
}

/**
 * Parses and indexes in turn, so that both meet the same load on the machine, and so that no string arrives with its
 * hash already computed.
 */
function againstParsing(work: string, text: string, samples: number, times: number) {
  const answers = time(() => allSimilar(parse(text)), { samples: 1, warmUpMs: 500 }).value
  const runs = Array.from({ length: samples }, () => {
    const parsed = timeOnce(() => parse(text))
    return { floor: parsed.ms, ours: timeOnce(() => allSimilar(parsed.value)).ms }
  })
  const [ours, peer] = [median(runs.map((run) => run.ours)), median(runs.map((run) => run.floor))]
  return { row: atMost({ work, ours, peer, peerName: "JSON.parse" }, times), ours, answers }
}

/** Runs the pairwise loop for every `step`th group, checks the index's answers, and scales the time up to all. */
function pairwiseMs(nodes: readonly TemplateNode[], answers: readonly number[][], step: number): number {
  const prepared = timeOnce(() => pairwise(nodes, OPTIONS))
  const sample = nodes.flatMap((_, i) => (i % step === 0 ? [i] : []))
  const { value, ms } = timeOnce(() => sample.map(prepared.value))
  assert.deepEqual(
    sample.map((i) => answers[i]),
    value,
  )
  return prepared.ms + ms * step
}

function memoryRow(node: TemplateNode): Row {
  const bytes = (count: number): number => {
    const nodes = Array.from({ length: count }, () => node)
    const { value: index, bytes } = retainedBytes(() => indexSimilar(nodes, OPTIONS))
    assert.equal(index.similarTo(0).length, count - 1)
    return bytes
  }
  // A reading can also free what earlier work left behind, so take the median.
  const [few, all] = [1000, 10_000].map((count) => median([bytes(count), bytes(count), bytes(count)]))
  assert.ok(few! > 0, "The memory reading was disturbed.")
  const work = "indexSimilar: memory for 10,000 identical groups"
  return atMost({ work, ours: all!, peer: few!, peerName: "at 1,000", format: formatBytes }, 15)
}

/** Measures the similarity index against parsing its input, and against a pairwise loop. */
export function benchSimilarity(): Row[] {
  const read = (name: string): string => readFileSync(sharedPath(`vectors/${name}`), "utf8")
  const text = hasShared ? read("groups-1000.json") : JSON.stringify(synthetic(1000))
  const nodes = parse(text)
  const many = tenfold(nodes)
  const work = (count: string): string => `indexSimilar: all of ${count} ${hasShared ? "" : "synthetic "}groups`

  const memory = memoryRow(synthetic(1)[0]!)
  const small = againstParsing(work("1,000"), text, 31, 2)
  const large = againstParsing(work("10,000"), JSON.stringify(many), 7, 4)
  if (hasShared) assert.deepEqual(small.answers, JSON.parse(read("groups-1000.expected.json")))
  const loops = [pairwiseMs(nodes, small.answers, 1), pairwiseMs(many, large.answers, 100)] as const
  return [
    small.row,
    large.row,
    fasterBy({ work: work("1,000"), ours: small.ours, peer: loops[0], peerName: "pairwise loop" }),
    fasterBy({
      work: work("10,000"),
      ours: large.ours,
      peer: loops[1],
      peerName: "pairwise loop (1% of it, times 100)",
    }),
    memory,
  ]
}
