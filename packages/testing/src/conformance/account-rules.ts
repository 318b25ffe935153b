import assert from "node:assert/strict"
import { first, type Rule } from "./session.ts"

export const accountRules: readonly Rule[] = [
  {
    name: "account: a fresh driver gives the same name",
    async run(s) {
      const account = await s.run(s.driver.account)
      assert.notEqual(account, "")
      assert.equal(await s.run(s.restart().account), account)
    },
  },
  {
    name: "catalog: it is the driver's region, and sells only in its own zones",
    async run({ catalog, driver }) {
      assert.equal(catalog.region, driver.region)
      const zones = new Set(catalog.zones.map(({ name }) => name))
      for (const type of catalog.machineTypes) {
        assert.ok(type.vcpu > 0 && type.memoryMiB > 0, `${type.name} has no size.`)
        for (const { zone } of type.offerings) assert.ok(zones.has(zone), `${type.name} is sold in unlisted ${zone}.`)
        assert.deepEqual(driver.traits(type), driver.traits(type))
      }
    },
  },
  {
    name: "resolve: the source is plain JSON, and the same from a fresh driver",
    async run(s) {
      const again = await s.run(s.restart().resolve(s.harness.spec, s.catalog))
      assert.deepEqual(JSON.parse(JSON.stringify(again.source)), s.resolution.source)
      assert.equal(again.network, s.resolution.network)
    },
  },
  {
    name: "resolve: it writes nothing",
    controls: ["countWrites"],
    async run(s) {
      const before = await s.controls.countWrites()
      await s.run(s.restart().resolve(s.harness.spec, s.catalog))
      assert.equal(await s.controls.countWrites(), before)
    },
  },
  {
    name: "reservations: resolve shows an open one, and the machine that takes it reports its id",
    controls: ["reserve"],
    async run(s) {
      await s.controls.reserve(s.pool, "open")
      const spec = { ...s.harness.spec, reservations: "use-first" as const }
      const { reservations = [] } = await s.run(s.driver.resolve(spec, s.catalog))
      const { id, free } = first(reservations.filter(({ type, zone }) => type === s.pool.type && zone === s.pool.zone))
      assert.equal(free, 1)

      const [machine] = await s.expectMachines(await s.launch(1, { reservation: { id, named: false } }))
      assert.equal(machine?.reservation, id)
      const after = await s.run(s.driver.resolve(spec, s.catalog))
      assert.equal(after.reservations?.find((each) => each.id === id)?.free, 0, "A full reservation is still shown.")
    },
  },
  {
    name: "reservations: a named one is targeted, and refuses as a value once it is full",
    controls: ["reserve"],
    async run(s) {
      const name = await s.controls.reserve(s.pool, "targeted")
      const { reservations = [] } = await s.run(
        s.driver.resolve({ ...s.harness.spec, reservations: [name] }, s.catalog),
      )
      const reservation = { id: first(reservations).id, named: true }
      const [machine] = await s.expectMachines(await s.launch(1, { reservation }))
      assert.equal(machine?.reservation, reservation.id)

      const { machines, refusals } = await s.send(await s.request({}, { reservation }))
      assert.deepEqual(machines, [])
      assert.equal(first(refusals).scope.reservation, reservation.id, "It must not rule out the ordinary pool.")
    },
  },
]
