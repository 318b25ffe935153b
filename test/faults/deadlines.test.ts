import type { FleetEvent, FleetkitError, FleetSpec } from "@fleetkit/core"
import { memoryDriver } from "@fleetkit/testing"
import { describe, expect, it } from "vitest"
import { memoryAccount, STYLES, STYLES_AND_MODES } from "../support/memory-account.ts"

const silent = (): Promise<boolean> => new Promise(() => {})

function open(style: (typeof STYLES)[number], ...scenario: [Parameters<typeof memoryAccount>[2]?]) {
  const account = memoryAccount(style, undefined, ...scenario)
  const { clock, sim } = account
  return {
    ...account,
    spec: (total: number, more: Partial<FleetSpec> = {}): FleetSpec => ({
      name: "work",
      capacity: { total },
      machines: [style === "weighted" ? "m5.xlarge" : "n2-standard-4"],
      ...more,
    }),
    callsOf: (name: string) => sim.calls.filter(({ action }) => action === name).length,
    timed: async <A>(call: () => Promise<A>) => {
      const startedAt = clock.now()
      const outcome = await call().catch((error: FleetkitError) => error)
      return { outcome, seconds: (clock.now() - startedAt) / 1000 }
    },
  }
}

describe.each(STYLES_AND_MODES)("$style, $mode", ({ style, mode }) => {
  it("ends a shrink whose hook never answers at its timeout, with what is blocked", async () => {
    const { kit, spec, timed, live } = open(style)
    await kit.apply(spec(100, { mode }))
    const events: FleetEvent[] = []
    const { outcome, seconds } = await timed(() =>
      kit.apply(spec(99, { mode }), { drain: silent, onEvent: (event) => events.push(event) }),
    )
    expect([outcome, live().length]).toMatchObject([{ blocked: 1, removed: [] }, 100])
    expect(seconds).toBeGreaterThan(290)
    expect(seconds).toBeLessThanOrEqual(300)
    expect(events).toContainEqual({ kind: "waiting", reason: "the drain hook" })
  })

  it("looks again after a slow drain, and keeps a machine that is needed after all", async () => {
    const { kit, spec, sim, clock, live } = open(style)
    const spot = (total: number) => spec(total, { mode, capacity: { total, spot: total } })
    await kit.apply(spot(40))
    const drain = async ({ id }: { id: string }) => {
      sim.update({ stock: [{ count: 35 }] })
      sim.preempt({
        ids: live()
          .map((each) => each.id)
          .filter((each) => each !== id),
        count: 5,
      })
      await clock.sleep(20_000)
      return true
    }
    const report = await kit.apply(spot(39), { drain })
    expect([report.removed, report.nodes.length, report.shortfall, live().length]).toEqual([[], 35, 4, 35])
    expect(report.warnings.join()).toContain("were drained, and are still running")
  })

  it("removes what a slow hook has let go, although time runs out for the rest", async () => {
    const { kit, spec, clock, timed, live } = open(style)
    await kit.apply(spec(300, { mode }))
    const drain = () => clock.sleep(40_000).then(() => true)
    const { outcome, seconds } = await timed(() => kit.destroy("work", { drain, timeoutSeconds: 100 }))
    expect([outcome, live().length]).toMatchObject([{ tag: "Timeout", retryable: true }, 300 - 64])
    expect(seconds).toBeLessThanOrEqual(100)
  })
})

describe.each(STYLES)("%s", (style) => {
  it("asks each machine once when all are busy, without drafting again for each", async () => {
    const { kit, spec, connect, sim, journal } = open(style)
    await kit.apply(spec(600))
    // Every draft reads this capability, so the reads bound the drafts.
    let [drafts, asked] = [0, 0]
    const driver = memoryDriver(sim, { style })
    const capabilities = {
      ...driver.nodes.capabilities,
      get maxPools() {
        return (drafts++, driver.nodes.capabilities.maxPools)
      },
    }
    const counting = connect({ journal, driver: { ...driver, nodes: { ...driver.nodes, capabilities } } })
    const report = await counting.apply(spec(599), { drain: () => (asked++, false) })
    expect([asked, report.blocked]).toEqual([600, 1])
    expect(drafts).toBeLessThan(60)
  })

  it("ends with the cloud's denial when an atomic rollback cannot be made, and names the machines left", async () => {
    const { kit, spec, timed, live, callsOf } = open(style, { stock: [{ count: 2 }], denied: ["nodes.terminate"] })
    const { outcome } = await timed(() => kit.apply(spec(4, { atomic: true }), { timeoutSeconds: 20 }))
    expect(outcome).toMatchObject({ tag: "Auth", mayHaveTakenEffect: true, nodes: { length: 2 } })
    for (const { id } of live()) expect((outcome as FleetkitError).message).toContain(id)
    expect(callsOf("nodes.terminate")).toBe(1)
  })

  it("ends every call on a cloud that never answers at its timeout, and says what it waits for", async () => {
    const { kit, spec, timed } = open(style, {
      faults: { script: [{ kind: "lost-request", silent: true, times: 1000 }] },
    })
    const events: FleetEvent[] = []
    const options = { timeoutSeconds: 8 }
    const calls = [
      () => kit.apply(spec(1), { ...options, onEvent: (event) => events.push(event) }),
      () => kit.plan(spec(1), options),
      () => kit.acquire(spec(1), "job", options),
      () => kit.release("work", ["i-1"], options),
      () => kit.reap("work", options),
      () => kit.nodes("work", options),
      () => kit.waitForAddresses("work", ["i-1"], options),
      () => kit.status("work", options),
      () => kit.list(options),
      () => kit.catalog(options),
      () => kit.destroy("work", options),
      () => kit.placementGroups.ensure({ name: "racks", strategy: "spread" }, options),
    ]
    for (const call of calls)
      expect(await timed<unknown>(call)).toMatchObject({
        outcome: { tag: "Timeout", mayHaveTakenEffect: false },
        seconds: 8,
      })
    expect(events).toEqual([{ kind: "waiting", reason: "the cloud to answer" }])
  })

  it("gives a write in flight time to answer, and sends none after the timeout", async () => {
    const { kit, spec, timed, callsOf } = open(style, { latencySeconds: { "nodes.launch": 25 }, stock: [{ count: 1 }] })
    const { outcome, seconds } = await timed(() =>
      kit.apply(spec(2, { distribution: { shape: "any" } }), { timeoutSeconds: 10 }),
    )
    expect([outcome, seconds, callsOf("nodes.launch")]).toMatchObject([{ shortfall: 1, nodes: { length: 1 } }, 25, 1])
  })

  describe("two runs with different specs", () => {
    async function race(earlierCapacity: FleetSpec["capacity"]) {
      const { kit, connect, spec, clock, sim, live } = open(style, { stopSeconds: 30, latencySeconds: { "*": 0.1 } })
      await kit.apply(spec(6, { mode: "maintain", placement: { strategy: "spread" } }))
      const drain = () => clock.sleep(20_000).then(() => true)
      const running = connect().apply(spec(10, { mode: "maintain", capacity: earlierCapacity }), { drain })
      await clock.sleep(2000)
      const later = await connect().apply(spec(4, { mode: "maintain" }))
      const earlier = await running
      expect([later.superseded, later.shortfall, live().length]).toEqual([undefined, 0, 4])
      return { earlier, bought: sim.truth.allMachines().length - 6 }
    }

    it("buy no more than the larger asks for", async () => expect((await race({ total: 10 })).bought).toBe(4))

    it("end as the later wants, and the earlier is told", async () => {
      const { earlier, bought } = await race({ total: 10, spot: 10 })
      expect([earlier.superseded, earlier.warnings.join(), bought]).toEqual([
        true,
        expect.stringContaining("superseded"),
        10,
      ])
    })
  })
})

it("is refused only a few times for each machine while a spread group empties", async () => {
  const { kit, spec, callsOf } = open("weighted", { stopSeconds: 30 })
  const more = { placement: { strategy: "spread" }, distribution: { shape: "any-single-zone" } } as const
  await kit.apply(spec(7, { ...more, capacity: { total: 7, spot: 7 } }))
  const report = await kit.apply(spec(7, more), { timeoutSeconds: 900 })
  expect(report.nodes.map(({ market }) => market)).toEqual(Array(7).fill("on-demand"))
  expect(callsOf("nodes.launch")).toBeLessThanOrEqual(1 + 7 * 5)
})

it.each(STYLES)("a destroy on a %s cloud does not give way to a template that its own caller made", async (style) => {
  const { kit, sim, spec } = open(style)
  for (let life = 0; life < 2; life++) {
    await kit.apply(spec(1, { mode: "maintain" }))
    await kit.destroy("work", { timeoutSeconds: 0 })
    expect(sim.truth.leftovers()).toEqual([])
  }
})
