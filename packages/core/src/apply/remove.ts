import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { checkIds, checkName } from "../api/arguments.ts"
import type { ReleaseReport, Report } from "../api/types.ts"
import type { CloudEffect } from "../driver/driver.ts"
import { FleetkitError } from "../errors.ts"
import { groupStates } from "../plan/group-state.ts"
import { removalSteps } from "../plan/removals.ts"
import { Phase } from "../plan/steps.ts"
import { teardown } from "../plan/teardown.ts"
import { attempt } from "../runtime/attempt.ts"
import { isLive } from "../view.ts"
import type { Client } from "./client.ts"
import { converge, type Decision } from "./loop.ts"
import type { ChangeEffectOptions, Run } from "./run.ts"
import { weigherFor, withRun } from "./start.ts"
import { Tracker } from "./tracker.ts"

export const destroy: (client: Client, name: string, options: ChangeEffectOptions) => CloudEffect<Report> =
  Effect.fnUntraced(function* (client, name, options) {
    const tracker = new Tracker(client, yield* attempt(() => checkName(name, "name")), "always")
    return yield* withRun(client, tracker, options, (run) =>
      Effect.gen(function* () {
        yield* removeUntilDone(run, () => {
          const { actions, waiting } = teardown(
            tracker.view,
            run.weigh,
            new Set(run.kept.keys()),
            options.drain !== undefined,
          )
          const isWhole = run.kept.size === 0 && !run.failure && tracker.record !== undefined
          return { actions, waiting, ...(isWhole && { closing: { newEpoch: true } }) }
        })
        const [leftover] = run.leftBehind.values()
        if (leftover) return yield* Effect.fail(new FleetkitError("Conflict", leftover))
        return run.report({ blocked: run.nodes.length, warnings: [] }, yield* Clock.currentTimeMillis)
      }),
    )
  })

export const release: (
  client: Client,
  name: string,
  ids: readonly string[],
  options: ChangeEffectOptions,
) => CloudEffect<ReleaseReport> = Effect.fnUntraced(function* (client, name, ids, options) {
  const tracker = new Tracker(client, yield* attempt(() => checkName(name, "name")), "if-used")
  const wanted = new Set(yield* attempt(() => checkIds(ids)))
  return yield* withRun(client, tracker, options, (run) =>
    Effect.gen(function* () {
      yield* removeUntilDone(run, () => {
        const { view } = tracker
        const groups = groupStates(view, run.weigh)
        const asked = view.machines.filter(({ id }) => wanted.has(id))
        const victims = asked.filter((machine) => isLive(machine) && !run.kept.has(machine.id))
        const mayBeUnlisted = asked.length < wanted.size && groups.some(({ settling }) => settling)
        const actions = removalSteps(victims, groups).map((step) => ({ phase: Phase.shrink, step }))
        return { actions, waiting: mayBeUnlisted && !run.stopping ? "a group's members to be listed" : undefined }
      })
      const isOurs = tracker.knownIds
      const results = ids.map((id): ReleaseReport["results"][number] => {
        if (run.removed.has(id)) return { id, outcome: "terminated" }
        return { id, outcome: run.kept.has(id) ? "kept" : isOurs(id) ? "already-gone" : "not-owned" }
      })
      const blocked = results.filter(({ outcome }) => outcome === "kept").length
      return { ...run.report({ blocked, warnings: [] }, yield* Clock.currentTimeMillis), results }
    }),
  )
})

const removeUntilDone = Effect.fnUntraced(function* (run: Run, decide: () => Decision) {
  const { client, tracker } = run
  yield* tracker.refresh()
  run.hadJournalRecord = tracker.record !== undefined
  // Weights are only for show here, and must not stand in the way of a removal.
  run.weigh = yield* Effect.orElseSucceed(weigherFor(client, tracker.view), () => run.weigh)
  const unlessFailed = (): Decision => (run.failure ? { actions: [], waiting: undefined } : decide())
  const waiting = yield* converge(run, { thorough: true, decide: unlessFailed })
  if (waiting)
    yield* Effect.fail(new FleetkitError("Timeout", `Time ran out waiting for ${waiting}. Run again to go on.`))
})
