// What each release stored must open, whole, in this one. The fixtures are never edited.
import { readFileSync } from "node:fs"
import { decodePlan, type Journal, memoryJournal, readCatalog, readSpec } from "@fleetkit/core"
import { createSimulator, virtualClock } from "@fleetkit/testing"
import { describe, expect, test } from "vitest"
import { parse } from "yaml"
import { useWire } from "../support/wire.ts"
import { type Captured, CLOUDS, clientFor, maintained, SCENARIO } from "./stored.ts"

const wire = useWire()

describe.each(["v1"])("what %s stored", (version) => {
  const file = (name: string) => new URL(`fixtures/${version}/${name}`, import.meta.url)
  const text = (name: string) => readFileSync(file(name), "utf8")

  test("a spec opens whole", async () => expect(await readSpec(file("spec.yaml"))).toEqual(parse(text("spec.yaml"))))

  test("a catalog opens whole", async () =>
    expect(await readCatalog(file("catalog.json"))).toEqual(JSON.parse(text("catalog.json"))))

  describe.each(CLOUDS)("on %s", (cloud) => {
    function open(now?: number, journal: Journal = memoryJournal()) {
      const clock = virtualClock(now)
      const simulator = createSimulator({ clock, scenario: SCENARIO })
      const { endpoint, port } = wire(simulator)
      const load = (name: string) => JSON.parse(text(`${cloud}-${name}.json`).replaceAll("{port}", String(port)))
      return { simulator, load, journal, kit: clientFor(cloud, endpoint, { clock, journal }) }
    }
    const records: Captured["records"] = JSON.parse(text(`${cloud}-journal.json`))

    async function openWithRecord(index: number) {
      const account = open(records[index]!.at)
      const record = account.load("journal")[index] as Captured["records"][number]
      await account.journal.put(record.key, record.text, undefined)
      return { ...account, record }
    }

    test("a saved plan opens whole, and applies", async () => {
      const { kit, load } = open()
      expect(decodePlan(load("plan"))).toEqual(load("plan"))
      expect(await kit.apply(load("plan"))).toMatchObject({ shortfall: 0, nodes: { length: 3 } })
    })

    test("a saved plan for node groups applies", async () => {
      const { kit, load } = open()
      expect(await kit.nodeGroups.scale(load("scale-plan"))).toMatchObject({ groups: [{ size: 2, running: 2 }] })
    })

    test.each(records.map((_, index) => index))("journal record %i is found, and says what it said", async (index) => {
      const { kit, record } = await openWithRecord(index)
      expect(await kit.status(record.status.name)).toMatchObject(record.status)
    })

    test("an open step is finished as it was written", async () => {
      const { kit, record, simulator } = await openWithRecord(0)
      const [step] = JSON.parse(record.text).record.steps
      await kit.destroy(record.status.name)
      expect(JSON.stringify(simulator.calls.find(({ write }) => write))).toContain(step.request.name)
      expect(simulator.truth.leftovers()).toEqual([])
    })

    test("marked resources are known, left alone when settled, and destroyed", async () => {
      const { kit, load, simulator } = open()
      for (const { method, url, type, body } of load("marks") as Captured["requests"]) {
        const authorization =
          cloud === "gcp" ? "Bearer fake" : "AWS4-HMAC-SHA256 Credential=fake/20260101/us-east-1/ec2/aws4_request"
        const reply = await simulator.fetch(
          new Request(url, { method, body, headers: { "content-type": type, authorization } }),
        )
        expect(reply.status, await reply.text()).toBe(200)
      }
      const spec = await readSpec(file("spec.yaml"))
      const [held, work] = await kit.list()
      expect([held?.capacity, work?.capacity]).toEqual([
        { "on-demand": 8, spot: 0 },
        { "on-demand": 9, spot: 4 },
      ])
      expect(work?.nodes.filter(({ fallback }) => fallback)).toHaveLength(1)

      for (const each of [spec, maintained(spec)]) expect(await kit.plan(each)).toMatchObject({ steps: [], drift: [] })
      const again = await kit.acquire({ ...spec, capacity: { total: 1 } }, "job 1")
      expect(again).toMatchObject({ launched: [], nodes: [{ acquired: true }] })
      expect(await kit.placementGroups.find({ match: { team: "storage" } })).toMatchObject({ strategy: "cluster" })

      await kit.placementGroups.remove("shared")
      for (const name of ["held", "work"]) await kit.destroy(name)
      expect(simulator.truth.leftovers()).toEqual([])
    })
  })
})
