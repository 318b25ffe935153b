import assert from "node:assert/strict"
import { explainNodeGroups } from "@fleetkit/core"
import type { NodeGroupState } from "@fleetkit/core/driver"
import { first, idsOf, type Rule, type Session } from "./session.ts"

const needs = { ports: ["nodeGroups"], controls: ["addNodeGroup"] } as const

/** Has the harness make a group, and returns the driver's id for it. */
async function addGroup(s: Session, size: number, name = s.newName(), pool = s.pool): Promise<string> {
  await s.controls.addNodeGroup({ name, size, pool, tags: { check: s.fleet }, labels: { role: "web" } })
  return s.eventually(async () => first((await s.run(s.driver.nodeGroups.discover({ names: [name] }))).groups).id)
}

/** Asserts a group's size and running machines, once listings have caught up. */
async function expectGroup(s: Session, id: string, size: number, running = size): Promise<NodeGroupState> {
  await s.outwaitLag()
  return s.eventually(async () => {
    const state = await s.run(s.restart().nodeGroups.inspect(id))
    assert.deepEqual([state.size, state.members.map((member) => member.state)], [size, Array(running).fill("running")])
    assert.ok(!state.interrupted, "A finished call left the group marked as interrupted.")
    return state
  })
}

export const nodeGroupRules: readonly Rule[] = [
  {
    name: "node groups: found by name, prefix and tags, and twins are similar even when empty",
    ...needs,
    async run(s) {
      const namePrefix = s.newName()
      const full = await addGroup(s, 1, `${namePrefix}-a`)
      const empty = await addGroup(s, 0, `${namePrefix}-b`, s.pools.at(-1))
      const port = s.driver.nodeGroups
      const listing = await s.run(port.discover({ namePrefix }))
      const { groups } = listing
      const [a, b] = [full, empty].map((id) => groups.find((group) => group.id === id))
      assert.ok(a && b && groups.length === 2, "The prefix does not select exactly the two groups.")
      assert.deepEqual([a.size, b.size, a.zones, b.template.labels?.["role"]], [1, 0, [s.pool.zone], "web"])
      assert.ok(b.template.capacity?.["memory"], "The empty group's template has no memory.")
      assert.deepEqual(explainNodeGroups(listing, { provider: port.similarity }).nearMisses, [])

      assert.deepEqual(idsOf((await s.run(port.discover({ tags: { check: s.fleet } }))).groups), idsOf(groups))
      for (const selector of [
        { tags: { check: "check-*" } },
        { namePrefix, tags: { check: "other" } },
        { names: [namePrefix] },
      ])
        assert.deepEqual(
          (await s.run(port.discover(selector))).groups,
          [],
          `${JSON.stringify(selector)} selects a group.`,
        )
    },
  },
  {
    name: "node groups: a size is absolute, so growing twice adds once",
    ...needs,
    async run(s) {
      const id = await addGroup(s, 1)
      await s.run(s.driver.nodeGroups.grow(id, 2))
      await s.run(s.restart().nodeGroups.grow(id, 2))
      assert.deepEqual((await expectGroup(s, id, 2)).failures, [])
    },
  },
  {
    name: "node groups: a sync shows at once what another process has just done",
    ...needs,
    async run(s) {
      const id = await addGroup(s, 1)
      await expectGroup(s, id, 1)
      await s.run(s.driver.nodeGroups.grow(id, 3))
      assert.equal((await s.run(s.restart().nodeGroups.sync(id))).size, 3, "A sync misses a growth.")
      const [victim, ...others] = (await expectGroup(s, id, 3)).members
      await s.run(s.driver.nodeGroups.remove(id, [victim!]))
      const { size, members } = await s.run(s.restart().nodeGroups.sync(id))
      assert.deepEqual([size, idsOf(members)], [2, idsOf(others)], "A sync misses a removal.")
      await expectGroup(s, id, 2)
    },
  },
  {
    name: "node groups: a removal ends only the named member, through a lost reply and a repeat",
    ...needs,
    controls: ["addNodeGroup", "failWrites"],
    async run(s) {
      const id = await addGroup(s, 3)
      const [victim, ...others] = (await expectGroup(s, id, 3)).members
      await s.controls.failWrites("lost-reply", 3)
      await s.run(s.driver.nodeGroups.remove(id, [victim!]))
      await s.run(s.restart().nodeGroups.remove(id, [victim!]))
      assert.deepEqual(idsOf((await expectGroup(s, id, 2)).members), idsOf(others))
    },
  },
  {
    name: "node groups: a failed launch is reported, and only its empty slot is withdrawn",
    ...needs,
    controls: ["addNodeGroup", "limitStock"],
    async run(s) {
      const id = await addGroup(s, 1)
      await s.controls.limitStock(s.pool.type, 1)
      await s.run(s.driver.nodeGroups.grow(id, 3))
      const { members } = await expectGroup(s, id, 3, 1)
      await s.eventually(async () => {
        const { code, message } = first((await s.run(s.driver.nodeGroups.inspect(id))).failures)
        assert.ok(code && message, "A failure has no code or no message.")
      })
      assert.equal(await s.run(s.driver.nodeGroups.withdraw(id, 0)), 1)
      assert.deepEqual(idsOf((await expectGroup(s, id, 1)).members), idsOf(members))
    },
  },
]
