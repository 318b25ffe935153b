import assert from "node:assert/strict"
import { FleetkitError, type Refusal } from "@fleetkit/core"
import { first, idsOf, type Rule, type Session } from "./session.ts"

const ALWAYS = 1_000_000

/** A refusal must have the right kind and the cloud's code, and its scope must cover the pool that refused. */
export function expectRefusal(s: Session, refusal: Refusal, kind: Refusal["kind"]): void {
  const { type, zone, subnet } = s.pool
  const { family, ...scope } = refusal.scope
  const pool = { type, zone, subnet, market: "on-demand" }
  assert.equal(refusal.kind, kind)
  assert.notEqual(refusal.code, "")
  assert.deepEqual({ ...pool, ...scope }, pool, "The refusal's scope does not cover the pool that was asked.")
  const { families } = s.driver.traits(first(s.catalog.machineTypes.filter(({ name }) => name === type)))
  assert.ok(family === undefined || families.includes(family), `${family} is not among the type's families.`)
}

export const faultRules: readonly Rule[] = [
  {
    name: "launch: partial success is a value",
    controls: ["limitStock"],
    async run(s) {
      await s.controls.limitStock(s.pool.type, 2)
      const { machines, refusals } = await s.send(await s.request({ amount: 3 }))
      assert.equal(machines.length, 2)
      for (const refusal of refusals) expectRefusal(s, refusal, "capacity")
      await s.expectMachines(machines)
    },
  },
  {
    name: "launch: a shortage is a capacity refusal, with a scope and the cloud's code",
    controls: ["limitStock"],
    async run(s) {
      await s.controls.limitStock(s.pool.type, 0)
      const { machines, refusals } = await s.send(await s.request())
      assert.deepEqual(machines, [])
      expectRefusal(s, first(refusals), "capacity")
      assert.ok(first(refusals).scope.zone, "One empty pool must not rule out the whole region.")
    },
  },
  {
    name: "launch: a quota is told apart from a shortage",
    controls: ["limitQuota"],
    async run(s) {
      await s.controls.limitQuota(0)
      const { machines, refusals } = await s.send(await s.request())
      assert.deepEqual(machines, [])
      expectRefusal(s, first(refusals), "quota")
      assert.equal(first(refusals).scope.zone, undefined, "A quota holds in every zone.")
    },
  },
  {
    name: "launch: all or nothing leaves nothing",
    controls: ["limitStock"],
    async run(s) {
      await s.controls.limitStock(s.pool.type, 2)
      const { machines, refusals } = await s.send(await s.request({ amount: 3, allOrNothing: true }))
      assert.deepEqual(machines, [])
      assert.equal(first(refusals).kind, "capacity")
      await s.expectMachines([])
    },
  },
  {
    name: "errors: a throttle is retried, and is never a shortage",
    controls: ["failWrites"],
    async run(s) {
      const request = await s.request()
      await s.controls.failWrites("throttle", 2)
      const { machines, refusals } = await s.send(request)
      for (const { kind } of refusals) assert.equal(kind, "throttled")
      assert.equal(machines.length, 1)
    },
  },
  {
    name: "errors: a lost reply is retried with the same token",
    controls: ["failWrites"],
    async run(s) {
      const request = await s.request()
      await s.controls.failWrites("lost-reply", 2)
      const { machines } = await s.send(request)
      assert.equal(machines.length, 1)
      await s.expectMachines(machines)
    },
  },
  {
    name: "errors: they say whether the call may have taken effect",
    controls: ["failWrites"],
    async run(s) {
      const request = await s.request()
      await s.controls.failWrites("throttle", ALWAYS)
      const refused = await s.failure(s.driver.nodes.launch(request))
      assert.deepEqual([refused.tag, refused.mayHaveTakenEffect], ["Throttled", false])
      await s.controls.failWrites("lost-reply", ALWAYS)
      const lost = await s.failure(s.driver.nodes.launch(request))
      assert.deepEqual([lost.tag, lost.mayHaveTakenEffect], ["Transient", true])

      await s.controls.reset()
      const { machines } = await s.send(request, s.restart())
      assert.equal(machines.length, 1)
      await s.expectMachines(machines)
    },
  },
  {
    name: "list: it follows short and empty pages to the end",
    controls: ["shortenPages"],
    async run(s) {
      const machines = await s.expectMachines(await s.launch(3))
      await s.controls.shortenPages()
      for (let round = 0; round < 4; round++) assert.deepEqual(idsOf(await s.own(s.driver.nodes)), idsOf(machines))
    },
  },
  {
    name: "list: it fails rather than return a part",
    controls: ["failReadsAfter"],
    async run(s) {
      const machines = await s.expectMachines(await s.launch(3))
      for (const reads of [0, 1, 2]) {
        await s.controls.failReadsAfter(reads)
        const listed = await s.attempt(s.driver.nodes.list(s.marks))
        if (listed instanceof FleetkitError) assert.equal(listed.tag, "Transient")
        else assert.deepEqual(idsOf(listed), idsOf(machines))
      }
    },
  },
]
