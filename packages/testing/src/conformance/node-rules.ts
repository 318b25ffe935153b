import assert from "node:assert/strict"
import { type Driver, FleetkitError } from "@fleetkit/core"
import { first, idsOf, refsOf, type Rule, token } from "./session.ts"

const onePool = ({ nodes }: Driver): string | false => nodes.capabilities.maxPools === 1 && "a launch has one pool"

export const nodeRules: readonly Rule[] = [
  {
    name: "launch: it returns the machines, and they are listed with the request's labels",
    async run(s) {
      const request = await s.request({ amount: 2 })
      const { machines } = await s.send(request)
      assert.equal(new Set(idsOf(machines)).size, 2)
      const listed = await s.expectMachines(machines)
      for (const { type, zone, market, group } of [...machines, ...listed])
        assert.deepEqual([type, zone, market, group], [s.pool.type, s.pool.zone, "on-demand", undefined])
      for (const { labels } of listed) assert.deepEqual(labels, { ...labels, ...request.labels })
    },
  },
  {
    name: "launch: a spot machine is reported and listed as spot",
    async run(s) {
      const { machines, refusals } = await s.send(await s.request({ market: "spot", spotStrategy: "lowest-price" }))
      assert.equal(machines.length, 1, JSON.stringify(refusals))
      for (const { market } of [...machines, ...(await s.expectMachines(machines))]) assert.equal(market, "spot")
    },
  },
  {
    name: "launch: weights count toward the amount, and on-demand pools are taken in order",
    unless: onePool,
    async run(s) {
      const pools = s.pools
        .slice(0, 2)
        .map((pool) => ({ ...pool, weight: 4 }))
        .toReversed()
      const { machines } = await s.send(await s.request({ amount: 5, pools }))
      assert.deepEqual(
        machines.map(({ zone }) => zone),
        [first(pools).zone, first(pools).zone],
      )
    },
  },
  {
    name: "launch: a repeated token, from a fresh driver, returns the same machines and launches no more",
    async run(s) {
      const request = await s.request()
      const { machines } = await s.send(request)
      // The request crosses a restart as JSON.
      const again = await s.send(JSON.parse(JSON.stringify(request)), s.restart())
      assert.equal(machines.length, 1)
      assert.deepEqual(idsOf(again.machines), idsOf(machines))
      await s.expectMachines(machines, s.restart())
    },
  },
  {
    name: "launch: a repeated token with other parameters replays, or fails with its own reason",
    async run(s) {
      const request = await s.request()
      const { machines } = await s.send(request)
      const again = await s.attempt(s.driver.nodes.launch({ ...request, amount: 2 }))
      if (again instanceof FleetkitError) assert.equal(again.tag, "Conflict")
      else assert.deepEqual(idsOf(again.machines), idsOf(machines))
      await s.expectMachines(machines)
    },
  },
  {
    name: "launch: a new token launches new machines",
    async run(s) {
      const request = await s.request()
      await s.send(request)
      await s.send({ ...request, token: token(), namePrefix: s.newName() })
      await s.expectMachines(2)
    },
  },
  {
    name: "list: a stopped machine is included",
    controls: ["stop"],
    async run(s) {
      const machines = await s.launch(1)
      await s.controls.stop(first(machines).id)
      await s.eventually(async () => assert.equal(first(await s.expectMachines(machines)).state, "stopped"))
    },
  },
  {
    name: "terminate: it ends the machines named and no others, even just after their launch",
    async run(s) {
      const [spared, ...doomed] = refsOf(await s.launch(3))
      const results = await s.run(s.restart().nodes.terminate({ token: token(), machines: doomed }))
      assert.deepEqual(idsOf(results), idsOf(doomed))
      for (const { outcome } of results) assert.match(outcome, /^terminat/)
      await s.expectMachines(spared ? [spared] : [])
    },
  },
  {
    name: "terminate: a machine that is already gone is a success, and does not shield the others",
    async run(s) {
      const machines = refsOf(await s.launch(2))
      const request = { token: token(), machines: machines.slice(0, 1) }
      await s.run(s.driver.nodes.terminate(request))
      await s.run(s.restart().nodes.terminate(request))
      await s.expectMachines(machines.slice(1))

      const results = await s.run(s.driver.nodes.terminate({ token: token(), machines }))
      assert.deepEqual(idsOf(results), idsOf(machines))
      for (const { outcome } of results) assert.notEqual(outcome, "protected")
      await s.expectMachines([])
    },
  },
  {
    name: "terminate: a protected machine is reported, and does not shield the others",
    controls: ["protect"],
    async run(s) {
      const machines = refsOf(await s.launch(2))
      await s.controls.protect(first(machines).id)
      await s.expectMachines(machines)
      const results = await s.run(s.driver.nodes.terminate({ token: token(), machines }))
      assert.deepEqual(idsOf(results.filter(({ outcome }) => outcome === "protected")), [first(machines).id])
      await s.expectMachines(machines.slice(0, 1))
    },
  },
]
