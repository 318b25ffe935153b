// What a whole plan makes of the parts of a spec that only AWS has.
import { expect, test } from "vitest"
import { useAccounts } from "./support/account.ts"

const open = useAccounts()
const zone = "us-east-1a"
const subnets = [
  { zone, id: "subnet-old" },
  { zone, id: "subnet-beside" },
  { zone, id: "subnet-elsewhere", network: "vpc-other" },
]
const inSubnet = (id: string) => ({ aws: { launchTemplate: { name: "base" }, subnets: [id] } })

test("a move to another VPC is drift, and one within a VPC is not", async () => {
  const { kit, spec } = open("aws", { subnets })
  const { nodes } = await kit.apply(spec(2, inSubnet("subnet-old")))
  expect((await kit.plan(spec(2, inSubnet("subnet-beside")))).drift).toEqual([])
  const { drift, steps } = await kit.plan(spec(2, inSubnet("subnet-elsewhere")))
  expect([drift.flatMap(({ ids }) => ids).sort(), steps]).toEqual([nodes.map(({ id }) => id).sort(), []])
})

test("a maintain fleet moves to another VPC only by replacement", async () => {
  const { kit, spec, live } = open("aws", { subnets })
  await kit.apply(spec(2, { mode: "maintain", ...inSubnet("subnet-old") }))
  const moved = spec(2, { mode: "maintain", ...inSubnet("subnet-elsewhere") })
  await expect(kit.apply(moved)).rejects.toThrow("cannot change its network")
  await kit.apply(moved, { allowReplace: true })
  expect(live().map(({ subnet }) => subnet)).toEqual(["subnet-elsewhere", "subnet-elsewhere"])
})

test("a maintain fleet cannot take reservations", async () => {
  const { kit, spec } = open("aws")
  await expect(kit.plan(spec(1, { mode: "maintain", reservations: "use-first" }))).rejects.toMatchObject({
    tag: "Unsupported",
    problems: [{ field: "reservations" }],
  })
})
