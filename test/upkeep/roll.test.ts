import { type FleetEvent, type FleetSpec, memoryJournal, type Node } from "@fleetkit/core"
import { describe, expect, it } from "vitest"
import { tally } from "../support/account.ts"
import { STYLES, STYLES_AND_MODES } from "../support/memory-account.ts"
import { extremes, idsOf, isNew, MINUTE, until, upkeepAccount } from "../support/upkeep.ts"

const times = (count: number, release: string) => Array<string>(count).fill(release)

describe.each(STYLES_AND_MODES)("a roll on a $style cloud in $mode mode", ({ style, mode }) => {
  const open = (scenario = {}) => upkeepAccount(style, mode, scenario)

  it.each([0, 30])("replaces every machine within the surge, each in its zone (reads lag %i s)", async (lag) => {
    const { kit, sim, spec, start, live, releases, writes } = open({ readLagSeconds: lag, stopSeconds: 20 })
    const old = await start(spec(7, "one"))
    const [zones, seen] = [tally(live(), "zone"), extremes(sim)]
    const next = spec(7, "two", { rollout: { maxSurge: 2 } })
    const events: FleetEvent[] = []

    const report = await kit.roll(next, { onEvent: (event) => events.push(event) })
    expect(report).toMatchObject({ remaining: 0, shortfall: 0, blocked: 0, warnings: [] })
    expect(report.stopped).toBeUndefined()
    expect(report.removed.toSorted()).toEqual(old)
    expect(report.launched.toSorted()).toEqual(idsOf(live()))
    expect(releases()).toEqual(times(7, "two"))
    expect(seen).toEqual({ most: 9, fewestRunning: 7 })
    expect(tally(live(), "zone")).toEqual(zones)
    expect(events.flatMap((event) => (event.kind === "replacing" ? event.ids : [])).toSorted()).toEqual(old)
    expect(events.findLast(({ kind }) => kind === "progress")).toEqual({ kind: "progress", replaced: 7, remaining: 0 })

    const before = writes()
    expect(await kit.roll(next)).toMatchObject({ remaining: 0, steps: [] })
    expect(await kit.apply(next)).toMatchObject({ steps: [], warnings: [] })
    expect(writes()).toBe(before)
    expect(sim.truth.templates().filter(({ tags }) => tags["fleetkit-noted"])).toEqual([])
  })

  it.each(["balanced", "any", "any-single-zone"] as const)(
    "replaces a single machine under shape %s",
    async (shape) => {
      const { kit, sim, spec, start, live, releases } = open()
      await start(spec(1, "one", { distribution: { shape } }))
      const [zones, seen] = [tally(live(), "zone"), extremes(sim)]
      await kit.roll(spec(1, "two", { distribution: { shape } }))
      expect(releases()).toEqual(["two"])
      expect(seen).toEqual({ most: 2, fewestRunning: 1 })
      // A weighted group with no shape to keep picks its own zones.
      if (shape !== "any" || mode !== "maintain" || style !== "weighted") expect(tally(live(), "zone")).toEqual(zones)
    },
  )

  it("drains a machine only once its successor has been ready for minReadySeconds", async () => {
    const { kit, clock, spec, start, live } = open()
    await start(spec(2, "one"))
    const youngestAtDrain: number[] = []
    const ageOf = ({ launchedAt }: Node) => clock.now() - Date.parse(launchedAt!)
    await kit.roll(spec(2, "two", { rollout: { minReadySeconds: 20 } }), {
      ready: (node) => ageOf(node) >= 30_000,
      drain: () => youngestAtDrain.push(clock.now() - Math.max(...live().map(({ createdAt }) => createdAt))) > 0,
    })
    expect(youngestAtDrain).toHaveLength(2)
    for (const age of youngestAtDrain) expect(age / 1000).toSatisfy((seconds: number) => seconds >= 50 && seconds < 65)
  })

  it.each([
    ["says no", () => false],
    ["throws", () => Promise.reject(new Error("refused"))],
    ["hangs", () => new Promise<boolean>(() => {})],
  ])("stops, and takes nothing down, when the hook %s for the new version", async (_, answer) => {
    const { kit, sim, spec, start, live } = open()
    const old = await start(spec(5, "one"))
    const seen = extremes(sim)
    const bad = spec(5, "two", { rollout: { maxSurge: 2, maxUnavailable: 1, readyTimeoutSeconds: 40 } })

    const report = await kit.roll(bad, { ready: (node) => !isNew(node) || answer() })
    expect(report.stopped).toMatch(/^Successor \S+ was not ready within 40 s\.$/)
    expect(report).toMatchObject({ remaining: 5, shortfall: 0 })
    expect(idsOf(live())).toEqual(old)
    expect(seen).toEqual({ most: 7, fewestRunning: 5 })

    await kit.apply(spec(3, "one"))
    expect(live()).toHaveLength(3)
  })

  it.each([{}, { afterSeconds: 20 }])("stops when successors die at boot (%j)", async (when) => {
    const { kit, sim, clock, spec, start, live } = open()
    const old = await start(spec(4, "one"))
    sim.update({ bootFailures: [{ code: "BadDiskKey", ...when }] })
    const report = await kit.roll(spec(4, "two", { rollout: { minReadySeconds: 30 } }))
    // Google Cloud does not list a machine that has gone, and so gives no reason.
    expect(report.stopped).toMatch(style === "weighted" ? /died \(BadDiskKey/ : /died/)
    expect(report.remaining).toBe(4)
    sim.heal()
    await clock.sleep(60 * MINUTE)
    expect(idsOf(live())).toEqual(old)
  })

  it("rolls a canary, then named machines, and then back", async () => {
    const { kit, spec, start, live, releases } = open()
    await start(spec(6, "one"))
    const next = spec(6, "two", { rollout: { maxSurge: 3 } })
    const canary = await kit.roll(next, { maxMachines: 1 })
    expect([canary.remaining, canary.stopped, canary.removed.length]).toEqual([5, undefined, 1])

    const ids = [canary.launched[0]!, live().find(({ tags }) => tags["release"] === "one")!.id]
    expect((await kit.roll(next, { ids })).removed.toSorted()).toEqual(ids.toSorted())
    expect(releases().filter((release) => release === "two")).toHaveLength(2)
    expect(await kit.roll(next, { ids })).toMatchObject({ remaining: 0, steps: [] })

    expect((await kit.roll(spec(6, "one"))).removed).toHaveLength(2)
    expect(releases()).toEqual(times(6, "one"))
  })

  it("with maxSurge 0, ends one machine at a time first, and loses only that to a bad version", async () => {
    const { kit, sim, spec, start, live, releases } = open({ stopSeconds: 20 })
    await start(spec(4, "one"))
    const [zones, seen] = [tally(live(), "zone"), extremes(sim)]
    const rollout = { maxSurge: 0, maxUnavailable: 1, readyTimeoutSeconds: 40 }
    await kit.roll(spec(4, "two", { rollout }))
    expect(live().map(({ state }) => state)).toEqual(times(4, "running"))
    expect([releases(), tally(live(), "zone")]).toEqual([times(4, "two"), zones])

    const report = await kit.roll(spec(4, "three", { rollout }), { ready: isNew })
    expect(report).toMatchObject({ remaining: 3, shortfall: 1, stopped: expect.stringContaining("not ready") })
    expect(seen).toEqual({ most: 4, fewestRunning: 3 })
  })

  it.each([
    ["limits", { limits: { maxNodes: 7 } }],
    ...(style === "weighted"
      ? [["a spread group", { placement: { strategy: "spread" }, distribution: { zones: ["zone-a"] } }]]
      : []),
  ] as [string, Partial<FleetSpec>][])(
    "refuses when %s can hold no surge, unless a machine may be down",
    async (_, tight) => {
      const { kit, sim, spec, start, releases, writes } = open({ stopSeconds: 20 })
      await start(spec(7, "one", { ...tight, rollout: {} }))
      const [before, seen, total] = [writes(), extremes(sim), releases().length]
      const refusal = { tag: "LimitExceeded", problems: [{ field: "rollout.maxUnavailable" }] }
      await expect(kit.roll(spec(7, "two", tight))).rejects.toMatchObject(refusal)
      await expect(kit.plan(spec(7, "two", { ...tight, rollout: {} }))).rejects.toMatchObject(refusal)
      expect((await kit.plan(spec(7, "two", tight))).steps.filter(({ ids }) => ids)).toEqual([])
      expect(writes()).toBe(before)

      await kit.roll(spec(7, "two", { ...tight, rollout: { maxUnavailable: 1 } }))
      expect(releases()).toEqual(times(total, "two"))
      expect(seen).toEqual({ most: total, fewestRunning: total - 1 })
    },
  )

  it("counts the budget in units, and can change the size of the machines", async () => {
    const { kit, sim, spec, start, live } = open()
    const sized = (type: string) =>
      spec(0, "one", { capacity: { total: 24, unit: "vcpu" }, machines: [type], rollout: { maxSurge: 4 } })
    await start(sized("m1.small"))
    const seen = extremes(sim, ({ vcpu }) => vcpu)
    await kit.roll(sized("m1.large"))
    expect(tally(live(), "zone")).toEqual({ "zone-a": 1, "zone-b": 1, "zone-c": 1 })
    await kit.roll(sized("m1.small"))
    expect(tally(live(), "zone")).toEqual({ "zone-a": 4, "zone-b": 4, "zone-c": 4 })
    expect(seen).toEqual({ most: 32, fewestRunning: 24 })
  })

  it("goes on through a quota that has room for one successor at a time", async () => {
    const { kit, sim, spec, start, releases } = open({ stopSeconds: 20 })
    await start(spec(4, "one"))
    sim.update({ quotas: [{ vcpus: 10 }] })
    expect(await kit.roll(spec(4, "two", { rollout: { maxSurge: 3 } }))).toMatchObject({ remaining: 0 })
    expect(releases()).toEqual(times(4, "two"))
  })

  it.each([
    ["balanced", 0],
    ["even", 2],
  ] as const)("with one zone dry under shape %s, leaves %i machines there", async (shape, remaining) => {
    const { kit, sim, spec, start, live } = open()
    await start(spec(6, "one", { distribution: { shape } }))
    sim.update({ stock: [{ zone: "zone-a", count: 0 }] })
    const report = await kit.roll(spec(6, "two", { distribution: { shape } }))
    const old = live().filter(({ tags }) => tags["release"] === "one")
    expect([old.map(({ zone }) => zone), live().length]).toEqual([times(remaining, "zone-a"), 6])
    if (shape === "even") expect(report).toMatchObject({ remaining, stopped: expect.stringContaining("OutOfStock") })
  })

  it("goes round a busy machine, and says that it stays", async () => {
    const { kit, sim, spec, start, live } = open()
    await start(spec(6, "one"))
    const seen = extremes(sim)
    let busy: string | undefined
    const report = await kit.roll(spec(6, "two"), { drain: ({ id }) => id !== (busy ??= id) })
    expect(report).toMatchObject({ remaining: 1, blocked: 1, kept: [{ id: busy, reason: "busy" }] })
    expect(idsOf(live().filter(({ tags }) => tags["release"] === "one"))).toEqual([busy])
    expect([live().length, seen]).toEqual([6, { most: 7, fewestRunning: 6 }])
  })

  it("ends no ready machine while another is down, even one that fell during the drain", async () => {
    const { kit, spec, start, live } = open()
    const [first, second] = await start(spec(3, "one"))
    let ill: string | undefined
    const report = await kit.roll(spec(3, "one", { rollout: { readyTimeoutSeconds: 20 } }), {
      ids: [first!],
      ready: ({ id }) => id !== ill,
      drain: () => Boolean((ill = second)),
    })
    expect(report).toMatchObject({ remaining: 1, removed: [], stopped: expect.stringContaining(`ready (${second})`) })
    expect(idsOf(live())).toContain(first)
  })

  it.each(["balanced", "any"] as const)(
    "keeps its surge from a plain apply, with no journal, under shape %s",
    async (shape) => {
      const { kit, connect, sim, clock, spec, start, live, releases, writes } = open()
      const of = (total: number, release: string) =>
        spec(total, release, { distribution: { shape }, rollout: { maxSurge: 2 } })
      await start(of(6, "one"))
      const seen = extremes(sim)
      expect(await kit.roll(of(6, "two"), { timeoutSeconds: 6 })).toMatchObject({
        remaining: 6,
        stopped: "Time ran out.",
      })
      await clock.sleep(5 * MINUTE)

      const [before, { rollout: _rollout, ...plain }] = [writes(), of(6, "two")]
      const report = await connect({ journal: memoryJournal() }).apply(plain)
      expect(report.warnings).toEqual([expect.stringContaining("A roll is unfinished")])
      expect([writes(), live().length]).toEqual([before, 8])

      await connect().roll(of(6, "two"))
      expect(releases()).toEqual(times(6, "two"))
      expect(seen).toEqual({ most: 8, fewestRunning: 6 })
      expect(sim.truth.allMachines()).toHaveLength(12)
    },
  )

  it("shares the work with a second roll and an apply, and yields to a later spec", async () => {
    const { connect, sim, clock, spec, start, releases } = open({ readLagSeconds: 10 })
    await start(spec(6, "one"))
    const seen = extremes(sim)
    const next = spec(6, "two", { rollout: { maxSurge: 2 } })
    const applied = clock.sleep(5000).then(() => connect().apply(next))
    const reports = await Promise.all([connect().roll(next), connect().roll(next), applied])
    expect(reports.map(({ superseded }) => superseded)).toEqual([undefined, undefined, undefined])
    expect(sim.truth.allMachines()).toHaveLength(12)

    const earlier = connect().roll({ ...next, labels: { release: "three" } })
    await until(clock, () => releases().includes("three"))
    await connect().roll(next)
    expect(await earlier).toMatchObject({ superseded: true })
    expect(releases()).toEqual(times(6, "two"))
    expect(seen).toEqual({ most: 8, fewestRunning: 6 })
  })

  it("adopts a surge that has no names", async () => {
    const { kit, sim, spec, start, releases } = open()
    await start(spec(3, "one"))
    await kit.apply(spec(5, "two"))
    const seen = extremes(sim)
    await kit.roll(spec(3, "two"))
    expect([releases(), seen, sim.truth.allMachines().length]).toEqual([
      times(3, "two"),
      { most: 5, fewestRunning: 3 },
      6,
    ])
  })

  it("refuses whole what would pass maxRemovals", async () => {
    const { kit, spec, start } = open()
    await start(spec(3, "one"))
    const next = spec(3, "two", { limits: { maxRemovals: 2 } })
    await expect(kit.roll(next)).rejects.toMatchObject({ tag: "LimitExceeded", mayHaveTakenEffect: false })
    expect(await kit.roll(next, { maxMachines: 2 })).toMatchObject({ remaining: 1 })
  })

  it.each([
    ["mode", { mode: mode === "instant" ? "maintain" : "instant" }],
    ["market", { capacity: { total: 6, default: "spot" } }],
    ["placement", { placement: { strategy: "spread" } }],
  ] as [string, Partial<FleetSpec>][])(
    "an apply that changes the %s honours rollout, as a saved plan too",
    async (_, change) => {
      const { kit, sim, spec, start, live } = open()
      const old = await start(spec(6, "one"))
      const seen = extremes(sim)
      const plan = await kit.plan(spec(6, "one", { ...change, rollout: { maxSurge: 1 } }), { allowReplace: true })
      const report = await kit.apply(plan)
      expect([report.removed.toSorted(), report.shortfall]).toEqual([old, 0])
      expect(seen).toEqual({ most: 7, fewestRunning: 6 })
      expect(tally(live(), "zone")).toEqual({ "zone-a": 2, "zone-b": 2, "zone-c": 2 })
      expect((await kit.plan(plan.spec)).steps).toEqual([])
    },
  )

  it("an apply with a ready hook keeps the old market when the new one never gets ready", async () => {
    const { kit, spec, start, live } = open()
    const old = await start(spec(3, "one"))
    const report = await kit.apply(spec(3, "one", { capacity: { total: 3, default: "spot" } }), {
      ready: ({ market }) => market === "on-demand",
    })
    expect(report.warnings[0]).toMatch(/^The replacement stopped. Successor/)
    expect(idsOf(live())).toEqual(old)
  })
})

describe.each(STYLES)("a roll of plain machines on a %s cloud", (style) => {
  const open = (scenario = {}) => upkeepAccount(style, "instant", scenario)

  it("leaves acquired machines alone, and refuses their ids and those of strangers", async () => {
    const { kit, spec, start, live } = open()
    await start(spec(2, "one"))
    const [job] = (await kit.acquire(spec(1, "one"), "job")).launched
    await expect(kit.roll(spec(2, "two"), { ids: [job!, "i-theirs"] })).rejects.toMatchObject({
      tag: "InvalidSpec",
      problems: [{ field: "ids[0]" }, { field: "ids[1]" }],
    })
    expect(await kit.roll(spec(2, "two"))).toMatchObject({ remaining: 0, removed: { length: 2 } })
    expect(idsOf(live())).toContain(job)
  })

  it("never rolls back an atomic fleet's earlier waves", async () => {
    const { kit, sim, spec, live } = open()
    expect((await kit.roll(spec(4, "one", { atomic: true }))).launched).toHaveLength(4)
    const drain = () => (sim.update({ stock: [{ count: 0 }] }), true)
    expect(await kit.roll(spec(4, "two", { atomic: true }), { drain })).toMatchObject({ remaining: 3, shortfall: 0 })
    expect(live()).toHaveLength(4)
  })

  it("lets a later shrink remove a machine whose successor never came", async () => {
    const { kit, sim, spec, start, live } = open()
    await start(spec(4, "one"))
    const drain = () => (sim.update({ stock: [{ count: 0 }] }), true)
    sim.update({ stock: [{ count: 5 }] })
    expect(await kit.roll(spec(4, "two", { rollout: { maxSurge: 3 } }), { drain })).toMatchObject({ remaining: 3 })
    await kit.apply(spec(2, "two"))
    expect(live()).toHaveLength(2)
  })

  it("gives a reservation's place to the next successor", async () => {
    const { kit, spec, start, live } = open({
      reservations: [{ type: "m1.small", zone: "zone-a", count: 4, targeted: true, name: "held" }],
    })
    const held = { reservations: ["held"], distribution: { zones: ["zone-a"] } }
    await start(spec(4, "one", held))
    await kit.roll(spec(4, "two", held))
    expect(live().filter(({ reservation }) => reservation)).toHaveLength(3)
  })

  it.each([
    [{ maxMachines: -1 }, "maxMachines"],
    [{ ids: "i-1" }, "ids"],
    [{ ready: true }, "ready"],
    [{ raedy: () => true }, "raedy"],
  ])("refuses the option %j before any call", async (options, field) => {
    const { kit, sim, spec } = open()
    await expect(kit.roll(spec(1, "one"), options as object)).rejects.toMatchObject({ problems: [{ field }] })
    expect(sim.calls).toEqual([])
  })
})

describe("a member of an EC2 Fleet that fails its check", () => {
  it.each([
    [600, (seconds: number) => seconds >= 100],
    [60, (seconds: number) => seconds < 60],
  ])("is left for a lag window only if the call has the time (%i s)", async (timeoutSeconds, isRight) => {
    const { kit, clock, spec, start, live } = upkeepAccount("weighted", "maintain", { readLagSeconds: 90 })
    const [ill, ...well] = await start(spec(4, "one"))
    await clock.sleep(20 * MINUTE)
    const from = clock.now()
    await kit.apply(spec(3, "one"), { ready: ({ id }) => id !== ill, timeoutSeconds })
    expect(idsOf(live())).toEqual(well)
    expect((clock.now() - from) / 1000).toSatisfy(isRight)
  })
})
