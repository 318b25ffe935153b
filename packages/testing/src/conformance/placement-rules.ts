import assert from "node:assert/strict"
import type { Driver, PlacementGroup, PlacementQuery } from "@fleetkit/core"
import type { PlacementRequest, Recipe } from "@fleetkit/core/driver"
import { first, idsOf, refsOf, type Rule, type Session, token } from "./session.ts"

const spread = {
  ports: ["placement"],
  unless: ({ placement }: Driver) => !placement?.capabilities.strategies.spread && "it has no spread strategy",
} as const

const requestFor = (s: Session): PlacementRequest => ({
  token: token(),
  name: s.newName(),
  strategy: "spread",
  labels: s.marks,
})
const create = (s: Session): Promise<PlacementGroup> => s.run(s.driver.placement.create(requestFor(s)))
const joining = ({ id, name, strategy }: PlacementGroup): Partial<Recipe> => ({ placement: { id, name, strategy } })

export const placementRules: readonly Rule[] = [
  {
    name: "placement: the same group is adopted, and someone else's is a conflict",
    ...spread,
    async run(s) {
      const request = requestFor(s)
      const { id, name, strategy } = await s.run(s.driver.placement.create(request))
      assert.deepEqual([name, strategy], [request.name, "spread"])
      assert.equal((await s.run(s.restart().placement.create(request))).id, id)
      await s.outwaitLag()
      assert.equal((await s.run(s.restart().placement.create({ ...request, token: token() }))).id, id)
      const foreign = { ...request, token: token(), labels: { ...s.marks, "fleetkit-owner": "someone-else" } }
      assert.equal((await s.failure(s.driver.placement.create(foreign))).tag, "Conflict")
      assert.deepEqual(idsOf(await s.own(s.driver.placement)), [id])
    },
  },
  {
    name: "placement: a group is found by id, name and labels, and no match is an empty list",
    ...spread,
    async run(s) {
      const { id, name } = await create(s)
      await s.outwaitLag()
      const find = async (query: PlacementQuery): Promise<string[]> =>
        idsOf(await s.run(s.restart().placement.find(query)))
      for (const query of [{ id }, { name }, { match: s.marks }]) assert.deepEqual(await find(query), [id])
      assert.ok((await find({ match: {} })).includes(id), "An empty match is every group.")
      assert.deepEqual(await find({ name: s.newName() }), [])
      assert.deepEqual(await find({ match: { ...s.marks, "fleetkit-fleet": "check-*" } }), [], "A star is plain text.")
    },
  },
  {
    name: "placement: members report their group, and keep it from being removed",
    ...spread,
    async run(s) {
      const group = await create(s)
      const machines = await s.expectMachines(await s.launch(2, joining(group)))
      for (const { placement } of machines)
        assert.ok(placement?.id === group.id || placement?.name === group.name, "A member does not report its group.")
      assert.deepEqual(idsOf(await s.run(s.driver.placement.members(group))), idsOf(machines))
      assert.equal((await s.failure(s.driver.placement.remove({ token: token(), group }))).tag, "Conflict")

      await s.run(s.driver.nodes.terminate({ token: token(), machines: refsOf(machines) }))
      await s.eventually(async () => assert.deepEqual(await s.run(s.driver.placement.members(group)), []))
    },
  },
  {
    name: "placement: removal works just after creation, and again is a success",
    ...spread,
    async run(s) {
      const group = await create(s)
      await s.run(s.driver.placement.remove({ token: token(), group }))
      await s.outwaitLag()
      assert.deepEqual(await s.own(s.driver.placement), [])
      await s.run(s.restart().placement.remove({ token: token(), group }))
    },
  },
  {
    name: "placement: a full spread group is told apart from a shortage",
    ...spread,
    controls: ["crowd"],
    async run(s) {
      const group = await create(s)
      const { maxPerZone, maxMachines } = s.driver.placement.capabilities.strategies.spread ?? {}
      // A driver may state a lower limit for each zone than its cloud enforces, to keep members on separate hardware.
      const room = maxMachines ?? maxPerZone
      assert.ok(room !== undefined, "The capabilities give no limit for a spread group.")
      await s.controls.crowd(group.name, s.pool, room - 1)
      await s.launch(1, joining(group))
      const { machines, refusals } = await s.send(await s.request({}, joining(group)))
      assert.deepEqual(machines, [])
      assert.equal(first(refusals).kind, "limit")
    },
  },
]
