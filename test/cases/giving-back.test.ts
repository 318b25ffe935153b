import { describe, expect, test } from "vitest"
import { CLOUDS, useAccounts } from "../support/account.ts"
import { MODES } from "../support/memory-account.ts"

const open = useAccounts()
const ids = (nodes: readonly { id: string }[]) => nodes.map(({ id }) => id).sort()

describe.each(CLOUDS)("on %s", (cloud) => {
  test("release ends what is ours, notes what is gone, and refuses another fleet's", async () => {
    const { kit, spec, live, sim, clock } = open(cloud)
    const ours = ids((await kit.apply(spec(3, { capacity: { total: 3, default: "spot" } }))).nodes)
    const [foreign] = ids((await kit.apply(spec(1, { name: "other" }))).nodes)
    sim.preempt({ ids: [ours[2]!] })
    clock.advance(300_000)
    const { results } = await kit.release("work", [...ours, foreign!])
    expect(results.map(({ outcome }) => outcome)).toEqual(["terminated", "terminated", "already-gone", "not-owned"])
    expect(live()).toHaveLength(1)
  })

  test.each(MODES)("of 20 with 14 busy, a shrink to 12 takes the 6 idle ones (%s)", async (mode) => {
    const { kit, spec, live } = open(cloud)
    const all = ids((await kit.apply(spec(20, { mode }))).nodes)
    const busy = new Set(all.slice(0, 14))
    const asked: string[] = []
    const report = await kit.apply(spec(12, { mode }), { drain: ({ id }) => asked.push(id) > 0 && !busy.has(id) })
    expect([ids(report.nodes), live().length, report.blocked]).toEqual([all.slice(0, 14), 14, 2])
    expect(report.warnings.join()).toContain("blocked by 2 busy")
    expect(new Set(asked).size).toBe(asked.length)
  })

  test.each([
    ["drain-failed", () => Promise.reject(new Error("no"))],
    ["drain-timed-out", () => new Promise<boolean>(() => {})],
    ["busy", () => undefined as never],
  ])("a hook that ends as %s means keep, in a destroy too", async (reason, drain) => {
    const { kit, spec, live } = open(cloud)
    await kit.apply(spec(2))
    const report = await kit.destroy("work", { drain })
    expect([live().length, report.blocked, report.kept.map((kept) => kept.reason)]).toEqual([2, 2, [reason, reason]])
  })

  test("releasing one of a maintain fleet ends that one, and the cloud does not replace it", async () => {
    const { kit, spec, live, clock, everLaunched } = open(cloud, { readLagSeconds: 10 })
    const [gone, ...rest] = ids((await kit.apply(spec(3, { mode: "maintain", distribution: { shape: "any" } }))).nodes)
    await kit.release("work", [gone!])
    clock.advance(600_000)
    expect([live().length, everLaunched()]).toEqual([2, 3])
    expect(ids((await kit.status("work")).nodes)).toEqual(rest)
  })

  test("a repeated key launches nothing, and apply never reaps what was acquired", async () => {
    const { kit, connect, spec, everLaunched, live, sim } = open(cloud, { readLagSeconds: 30 })
    const job = await kit.acquire(spec(3), "job 1/ü")
    await kit.release("work", [job.nodes[0]!.id])
    expect(ids((await connect().acquire(spec(3), "job 1/ü")).nodes)).toEqual(ids(job.nodes.slice(1)))
    expect(everLaunched()).toBe(3)

    await kit.apply(spec(2))
    const report = await kit.apply(spec(0))
    expect([report.nodes.map(({ acquired }) => acquired), live().length]).toEqual([[true, true], 2])
    await kit.destroy("work")
    expect(sim.truth.leftovers()).toEqual([])
    expect((await kit.acquire(spec(3), "job 1/ü")).launched).toHaveLength(3)
  })

  test("ids come at once, and addresses on a second call", async () => {
    const { kit, spec } = open(cloud, { readLagSeconds: 20, startSeconds: 30 })
    const { nodes } = await kit.acquire(spec(2), "job")
    expect(nodes.map(({ privateAddress }) => privateAddress)).toEqual([undefined, undefined])
    const ready = await kit.waitForAddresses("work", ids(nodes))
    expect(ready).toMatchObject(
      [1, 2].map(() => ({ state: "running", privateAddress: expect.stringMatching(/^\d+\./) })),
    )
  })
})
