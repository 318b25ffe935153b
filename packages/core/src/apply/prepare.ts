import * as Effect from "effect/Effect"
import type { Catalog } from "../catalog/types.ts"
import type { CloudEffect } from "../driver/driver.ts"
import { type FleetkitError, type Problem, refuse } from "../errors.ts"
import { placementChoices } from "../placement/resolve.ts"
import { type Blueprint, checkSupport, makeBlueprint } from "../plan/blueprint.ts"
import { listProblems } from "../plan/candidates.ts"
import { usableZones } from "../plan/zones.ts"
import { attempt } from "../runtime/attempt.ts"
import { salvageSpec } from "../spec/decode.ts"
import type { FleetSpec } from "../spec/types.ts"
import { isIn, isLive } from "../view.ts"
import type { Client } from "./client.ts"
import { Tracker } from "./tracker.ts"

/** Decodes a spec. Where it is malformed, misspelt types and zones are reported with the rest, if the cloud answers. */
export const checkSpec: (client: Client, input: unknown) => CloudEffect<FleetSpec> = Effect.fnUntraced(
  function* (client, input) {
    const { spec, problems } = yield* attempt(() => salvageSpec(input))
    if (spec && problems.length === 0) return yield* attempt(() => (checkSupport(spec, client.driver), spec))
    const catalog =
      spec &&
      (yield* client.catalog.pipe(
        Effect.timeout("5 seconds"),
        Effect.orElseSucceed(() => undefined),
      ))
    const misspelt =
      spec && catalog ? nameProblems(spec, catalog).filter(({ message }) => !message.startsWith('""')) : []
    return yield* Effect.fail(refuse("InvalidSpec", [...problems, ...misspelt]))
  },
)

export function trackerFor(client: Client, spec: FleetSpec): Tracker {
  return new Tracker(client, spec.name, spec.placement ? "always" : "if-used")
}

/** Reads the fleet and everything that the spec borrows, and checks the spec against them. It writes nothing. */
export const prepare: (client: Client, spec: FleetSpec, tracker: Tracker) => CloudEffect<Blueprint> = Effect.fnUntraced(
  function* (client, spec, tracker) {
    const { driver, owner } = client
    const borrowed = Effect.gen(function* () {
      const catalog = yield* client.catalog
      const resolution = yield* Effect.mapError(driver.resolve(spec, catalog), (error) =>
        withProblems(error, nameProblems(spec, catalog)),
      )
      return { catalog, resolution }
    })
    const [{ catalog, resolution }] = yield* Effect.all([borrowed, tracker.refresh()], { concurrency: "unbounded" })

    const { placement, reserved } = yield* placementChoices(client, spec, resolution, tracker)
    const build = (choice: typeof placement): CloudEffect<Blueprint> =>
      attempt(() => makeBlueprint({ owner, spec, catalog, resolution, driver, placement: choice }))
    const blueprint = yield* build(placement)

    // A reservation that carries a placement group can be used only through that group.
    const live = tracker.view.machines.filter(isLive)
    for (const choice of reserved) {
      const through = yield* build(choice)
      const worthIt =
        live.length > 0
          ? live.every((machine) => isIn(machine, choice))
          : through.reservations.some(({ free }) => free > 0)
      if (worthIt)
        return {
          ...through,
          warnings: [...through.warnings, `Borrowing placement group ${choice.name}, which the reservation lies in.`],
        }
    }
    return blueprint
  },
)

function nameProblems(spec: FleetSpec, catalog: Catalog): Problem[] {
  return [...listProblems(spec.machines, "instance", catalog), ...usableZones(spec, catalog, undefined).problems]
}

function withProblems(error: FleetkitError, more: readonly Problem[]): FleetkitError {
  return error.problems.length > 0 && more.length > 0 ? refuse(error.tag, [...more, ...error.problems]) : error
}
