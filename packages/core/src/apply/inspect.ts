import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { checkIds, checkName } from "../api/arguments.ts"
import type { FleetStatus } from "../api/types.ts"
import { byText, groupBy, someOf, sum, tidy, unique } from "../collections.ts"
import type { CloudEffect } from "../driver/driver.ts"
import { FleetkitError } from "../errors.ts"
import { overlay } from "../journal/overlay.ts"
import { Mark } from "../marks.ts"
import { distinctRefusals, type Labels, type Node } from "../model.ts"
import { perMarket } from "../plan/group-state.ts"
import { weighBySpec } from "../plan/holdings.ts"
import { priceList } from "../plan/prices.ts"
import { showStep, type Step } from "../plan/steps.ts"
import { attempt } from "../runtime/attempt.ts"
import { decodeSpec } from "../spec/decode.ts"
import type { FleetSpec } from "../spec/types.ts"
import { isLive, isWorking, toNode, type View } from "../view.ts"
import type { Weigh } from "../weights.ts"
import type { Client } from "./client.ts"
import { observe } from "./observe.ts"
import type { ChangeEffectOptions } from "./run.ts"
import { weigherFor, withRun } from "./start.ts"
import { Tracker } from "./tracker.ts"

export const status: (client: Client, fleet: string | FleetSpec) => CloudEffect<FleetStatus> = Effect.fnUntraced(
  function* (client, fleet) {
    const spec = typeof fleet === "string" ? undefined : yield* attempt(() => decodeSpec(fleet))
    const name = spec?.name ?? (yield* attempt(() => checkName(fleet, "name")))
    const tracker = new Tracker(client, name, "always")
    yield* tracker.refresh()
    const { view, openSteps } = tracker
    if (!spec || view.machines.length === 0) return statusOf(name, view, yield* weigherFor(client, view), openSteps)
    const catalog = yield* client.catalog
    const weigh = weighBySpec({ spec, catalog, unit: spec.capacity.unit ?? "instance", prices: priceList(catalog) })
    return statusOf(name, view, weigh, openSteps)
  },
)

export const list: (client: Client) => CloudEffect<FleetStatus[]> = Effect.fnUntraced(function* (client) {
  const listing = yield* observe(client.driver, { [Mark.owner]: client.owner }, "always")
  const listedAt = yield* Clock.currentTimeMillis
  const weigh = yield* weigherFor(client, listing)
  const byFleet = <A extends { readonly labels: Labels }>(items: readonly A[]): Map<string, A[]> =>
    groupBy(items, ({ labels }) => labels[Mark.fleet] ?? "")
  const [machines, groups, templates, placements] = [
    byFleet(listing.machines),
    byFleet(listing.groups),
    byFleet(listing.templates),
    byFleet(listing.placements),
  ]
  const names = unique([machines, groups, templates, placements].flatMap((map) => [...map.keys()])).sort(byText)

  const statusFor = Effect.fnUntraced(function* (name: string) {
    const record = (yield* (yield* client.ledger(name)).read)?.record
    const own = {
      machines: machines.get(name) ?? [],
      groups: groups.get(name) ?? [],
      templates: templates.get(name) ?? [],
      placements: placements.get(name) ?? [],
    }
    const recent = record?.recent.filter(({ at }) => at >= listedAt - client.lagWindowMs) ?? []
    return statusOf(name, overlay(own, recent), weigh, record?.steps ?? [])
  })
  const all = yield* Effect.forEach(names, statusFor, { concurrency: 8 })
  return all.filter(({ nodes, resources }) => nodes.length + resources.length > 0)
})

export const waitForAddresses: (
  client: Client,
  name: string,
  ids: readonly string[],
  options: Pick<ChangeEffectOptions, "timeoutSeconds" | "signal">,
) => CloudEffect<Node[]> = Effect.fnUntraced(function* (client, name, ids, options) {
  const tracker = new Tracker(client, yield* attempt(() => checkName(name, "name")), "if-used")
  const wanted = new Set(yield* attempt(() => checkIds(ids)))
  return yield* withRun(client, tracker, options, (run) =>
    Effect.gen(function* () {
      const started = yield* Clock.currentTimeMillis
      for (let delayMs = 250; ; delayMs = Math.min(delayMs * 2, 5000)) {
        yield* tracker.refresh()
        run.weigh = yield* weigherFor(client, tracker.view)
        const found = new Map(
          tracker.view.machines.filter(({ id }) => wanted.has(id)).map((machine) => [machine.id, machine]),
        )
        // Absence means that a machine has ended only once no lag can explain it.
        const mayBeUnlisted = tracker.listedAt < started + client.lagWindowMs
        const pending = [...wanted].filter((id) => {
          const machine = found.get(id)
          return machine
            ? isWorking(machine) && (machine.state !== "running" || machine.privateAddress === undefined)
            : mayBeUnlisted
        })
        if (pending.length === 0) return [...found.values()].filter(isLive).map((machine) => toNode(machine, run.weigh))
        if ((yield* Clock.currentTimeMillis) >= run.deadline)
          return yield* Effect.fail(
            new FleetkitError("Timeout", `Time ran out waiting for the addresses of ${someOf(pending)}.`),
          )
        yield* Effect.sleep(delayMs)
      }
    }),
  )
})

function statusOf(name: string, view: View, weigh: Weigh, openSteps: readonly Step[]): FleetStatus {
  const nodes = view.machines.filter(isLive).map((machine) => toNode(machine, weigh))
  const refusals = view.groups.flatMap(({ stuck }) => stuck.map(({ refusal }) => refusal))
  return {
    name,
    nodes,
    capacity: perMarket((market) =>
      tidy(sum(nodes, (node) => (node.market === market && isWorking(node) ? node.weight : 0))),
    ),
    resources: [
      ...view.groups.map(({ id }) => ({ resource: "group", id }) as const),
      ...view.templates.map((template) => ({ resource: "template", id: template.name }) as const),
      ...view.placements.map((group) => ({ resource: "placement-group", id: group.name }) as const),
    ],
    refusals: distinctRefusals(refusals),
    openSteps: openSteps.map((step) => showStep(step, true)),
  }
}
