import assert from "node:assert/strict"
import { cheapestMix, MixTooHardError, type Offering, spreadOverZones } from "../packages/kernel/src/index.ts"
import { loadCatalog, type MachineType } from "./support/catalog.ts"
import { allocatedBytes } from "./support/memory.ts"
import { loadHighs, type Peer, yalps } from "./support/mix-peers.ts"
import { offeringsOf } from "./support/mix-problems.ts"
import { seededRandom } from "./support/random.ts"
import { atMost, type Comparison, fasterBy, formatBytes, type Row, runIfMain } from "./support/table.ts"
import { geometricMean, median, time, timeOnce } from "./support/timing.ts"

interface Problem {
  readonly name: string
  readonly offerings: readonly Offering[]
  readonly target: number
}

/** Peers measure their limits on the wall clock. */
const PEER_LIMITS_MS = { highs: 4000, yalps: 1000 }
const MARKETS = { "on-demand": "onDemandPrice", spot: "spotPrice" } as const

const count = (value: number): string => value.toLocaleString("en-US")

function* problemsOf(types: readonly MachineType[]): Generator<Problem> {
  for (const size of [500, 1500, 5000]) {
    for (const [market, price] of Object.entries(MARKETS)) {
      for (const target of [2881, 100_003]) {
        for (const poolCap of [undefined, target * 0.05]) {
          const offerings = offeringsOf(types, { size, price, poolCap })
          const name = `${count(offerings.length)} ${market}, target ${count(target)}${poolCap ? ", 5% caps" : ""}`
          yield { name, offerings, target }
        }
      }
    }
  }
}

/** A peer's time, having checked its answer. One that times out counts at its limit, and proves nothing. */
function timePeer(name: keyof typeof PEER_LIMITS_MS, peer: Peer, problem: Problem, cost: number) {
  const limitMs = PEER_LIMITS_MS[name]
  const run = () => timeOnce(() => peer(problem.offerings, problem.target, limitMs))
  const first = run()
  if (first.value === undefined) return { peerName: `${name} (timed out)`, peer: limitMs, agreed: false }
  assert.ok(Math.abs(first.value - cost) <= cost * 1e-9, `${problem.name}: ${name} has ${first.value}, we have ${cost}`)
  return { peerName: name, peer: first.ms > 200 ? first.ms : median([first.ms, run().ms, run().ms]), agreed: true }
}

async function againstSolvers(types: readonly MachineType[]): Promise<Row[]> {
  const highs = await loadHighs()
  const problems = [...problemsOf(types)]
  time(() => problems.map(({ offerings, target }) => cheapestMix(offerings, target)), { warmUpMs: 500, samples: 1 })
  for (const peer of [highs, yalps]) time(() => peer(problems[0]!.offerings, 2880, 500), { warmUpMs: 500, samples: 1 })

  const results = problems.map((problem): Comparison => {
    const { value, ms } = time(() => cheapestMix(problem.offerings, problem.target))
    const peers = [timePeer("highs", highs, problem, value.cost), timePeer("yalps", yalps, problem, value.cost)]
    const checked = peers.some((peer) => peer.agreed) ? "" : " (cost unchecked)"
    const faster = peers.reduce((a, b) => (a.peer <= b.peer ? a : b))
    return { work: `cheapestMix: ${problem.name}${checked}`, ours: ms, ...faster }
  })
  const mean = {
    work: `cheapestMix: geometric mean of ${results.length}`,
    ours: geometricMean(results.map((result) => result.ours)),
    peer: geometricMean(results.map((result) => result.peer)),
    peerName: "the faster",
  }
  return [...results.map((result) => fasterBy(result, 10)), fasterBy(mean, 100)]
}

/** Work depends on what a target leaves over after whole machines, so each size is a run of neighbouring targets. */
function againstSmallTargets(types: readonly MachineType[]): Row[] {
  const units: Record<string, (type: MachineType) => number> = {
    vCPU: (type) => type.vcpu,
    MiB: (type) => type.memoryMiB,
    "thirds of a vCPU": (type) => type.vcpu / 3,
  }
  return Object.entries(units).flatMap(([unit, weightOf]) => {
    const offerings = offeringsOf(types, { size: 5000, price: "onDemandPrice", weightOf })
    const measure = (first: number) => {
      const runs = Array.from({ length: 8 }, (_, n) => () => cheapestMix(offerings, first + 13 * n))
      const { ms } = time(() => runs.map((run) => run()), { warmUpMs: 200 })
      return { ms: ms / runs.length, bytes: median(runs.map(allocatedBytes)) }
    }
    // Both sizes run first, so that neither pays for recompiling the code that the other shaped.
    for (const first of [1e9, 2881]) measure(first)
    const large = measure(1e9)
    const against = (first: number, times?: number): Row[] => {
      const [small, work, peerName] = [measure(first), `cheapestMix: target 10^9 in ${unit}`, `at ${count(first)}`]
      return [
        atMost({ work: `${work}, time`, ours: large.ms, peer: small.ms, peerName }, times),
        atMost({ work: `${work}, memory`, ours: large.bytes, peer: small.bytes, peerName, format: formatBytes }, times),
      ]
    }
    // 2,881 MiB is less than one machine, which leaves nothing to search. 2,881 GiB is the comparable problem.
    return unit === "MiB" ? [...against(2881), ...against(2881 * 1024, 2)] : against(2881, 2)
  })
}

/** Subset sum over weights with no common measure: no bound helps, so only the budget ends it. */
function refusal(): Row {
  const random = seededRandom(1)
  const offerings = Array.from({ length: 200 }, () => 1 + random()).map((weight) => ({ weight, price: weight, max: 1 }))
  const { ms } = timeOnce(() => assert.throws(() => cheapestMix(offerings, 150), MixTooHardError))
  return atMost({ work: "cheapestMix: refusing a hard input", ours: ms, peer: 1000, peerName: "budget" }, 2)
}

function spreading(types: readonly MachineType[]): Row {
  const offerings = offeringsOf(types, { size: 1000, price: "spotPrice", weightOf: () => 1 })
  const zones = Array.from({ length: 6 }, () => ({ held: 0, offerings }))
  const [small, large] = [10_000, 100_000].map((amount) =>
    time(() => spreadOverZones(zones, amount), { warmUpMs: 200 }),
  )
  const work = "spreadOverZones: 100,000 machines, 6 zones of 1,000 offerings"
  return atMost({ work, ours: large!.ms, peer: small!.ms, peerName: "at 10,000" }, 15)
}

/** Measures the mix solver against general solvers, and against itself as the target grows. */
export async function benchMix(): Promise<Row[]> {
  const { source, machineTypes } = loadCatalog()
  console.log(`The mix benchmarks use ${source}. Times are CPU time.`)
  const againstItself = [...againstSmallTargets(machineTypes), spreading(machineTypes), refusal()]
  return [...(await againstSolvers(machineTypes)), ...againstItself]
}

await runIfMain(import.meta.url, benchMix)
