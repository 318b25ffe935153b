import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { roundForDisplay, sum } from "../base/numbers.ts"
import { FleetkitError } from "../model/errors.ts"
import { MARKETS } from "../model/machine.ts"
import type { Plan } from "../model/plan.ts"
import type { Attempt, Report } from "../model/report.ts"
import type { Draft } from "../planner/assemble.ts"
import { currentSurvival, unsurvived } from "../planner/explain/survival.ts"
import { draftWarnings } from "../planner/explain/warnings.ts"
import { exposureOf } from "../planner/inventory/exposure.ts"
import { unitsOfGaps, unitsToward } from "../planner/inventory/inventory.ts"
import type { LimitHit } from "../planner/inventory/limits.ts"
import type { ResolvedSpec } from "../planner/resolve/resolved-spec.ts"
import type { CloudEffect } from "../runtime/cloud-effect.ts"
import { bootFailures } from "../state/boot-failures.ts"
import { Mark } from "../state/marks.ts"
import { isLive } from "../state/view.ts"
import { type ApplyRequest, convergeToSpec, type SpecDecision } from "./goals/converge-to-spec.ts"
import { planOf } from "./plan.ts"
import { SUPERSEDED } from "./run/claims.ts"
import type { Goal } from "./run/goal.ts"
import { converge, type Converged } from "./run/loop.ts"
import type { Progress } from "./run/progress.ts"
import { type Ending, reportOf } from "./run/report.ts"
import type { Run } from "./run/run.ts"

type GoalMaker = (run: Run, request: ApplyRequest) => Goal<SpecDecision>

/** What the calls that take a spec share: converging on it, and reporting how far that got. */
export const bringToSpec: (run: Run, request: ApplyRequest, goalOf?: GoalMaker) => CloudEffect<Report> =
  Effect.fnUntraced(function* (run, request, goalOf = convergeToSpec) {
    const { client, state, options, progress } = run
    const { resolved, key } = request
    const account = yield* client.account
    const before = new Set(key === undefined ? state.view.machines.map(({ id }) => id) : [])
    const show = (first: Draft): Plan => planOf(run, request, first, account, [])
    const converged = yield* converge(run, goalOf(run, options.onEvent ? { ...request, show } : request))

    const now = yield* Clock.currentTimeMillis
    const machines = state.view.machines.filter(({ labels }) => labels[Mark.key] === key)
    const arrived = machines.filter(
      (machine) => machine.group !== undefined && isLive(machine) && !before.has(machine.id),
    )
    const ending = endingOf(resolved, converged, progress)
    const refusals = bootFailures(machines, now)
    const warnings = [...ending.warnings, ...refusals.map(({ code, message }) => `${message} (${code})`)]
    const report = reportOf(run, { ...ending, refusals, warnings, launched: arrived.map(({ id }) => id) }, now)
    const rejection = allRejected(run, report)
    return rejection ? yield* Effect.fail(rejection) : report
  })

/** Waiting for stock will not cure these, so they must not look like a shortage. */
function allRejected(
  { lessons, progress }: Run,
  { attempts, shortfall, launched, superseded }: Report,
): FleetkitError | undefined {
  const all = attempts.flatMap((attempt) => attempt.refusals)
  // An error that a driver first hoped would pass is one cause, and not two.
  const lasting = new Set(all.filter(({ kind }) => kind === "rejected").map(({ code }) => code))
  const refusals = all.filter(({ kind, code }) => kind !== "throttled" || !lasting.has(code))
  const [first] = refusals
  const gotSome = launched.some((id) => !progress.removed.has(id))
  if (!first || shortfall === 0 || gotSome || superseded || refusals.some(({ kind }) => kind !== "rejected"))
    return undefined
  const { code, scope, message, tag = "InvalidSpec" } = first
  return (
    lessons.firstError ??
    new FleetkitError(tag, `The cloud rejected the machines: ${code}: ${message}`, { code, scope })
  )
}

function endingOf(
  resolved: ResolvedSpec,
  { last: { draft: last }, waiting, superseded }: Converged<SpecDecision>,
  { kept, launched }: Progress,
): Ending {
  const { inventory, addPlan, needs, blocked } = last
  const held = [...inventory.own, ...inventory.predecessors]
  const missing = sum(MARKETS, (market) => Math.max(0, resolved.targets[market] - unitsToward(held, market)))
  const uncovered = resolved.survival ? exposureOf(resolved.survival, held).deficit : 0
  const shortfall = roundForDisplay(Math.max(missing, uncovered))
  const survival = currentSurvival(resolved, inventory)
  const heldBack = ({ field, tag, message }: LimitHit): Attempt => ({
    summary: "Grow within the limits",
    market: needs[0]?.market ?? "on-demand",
    requested: shortfall,
    obtained: 0,
    refusals: [{ kind: "limit", scope: {}, code: field || tag, message }],
  })
  return {
    shortfall,
    ...(survival && { survival }),
    pending: roundForDisplay(Math.min(shortfall, unitsOfGaps(inventory.arriving))),
    // When time runs out among busy machines, those that were never asked are held up by them too.
    blocked: blocked + (waiting && kept.size > 0 ? last.victims.length : 0),
    ...(superseded && { superseded }),
    attempts: addPlan.limitHit && shortfall > 0 ? [heldBack(addPlan.limitHit)] : [],
    warnings: [
      ...(superseded ? [SUPERSEDED] : []),
      ...resolved.warnings,
      ...unsurvived(resolved.spec, survival),
      ...draftWarnings(resolved, last),
      ...(waiting ? [`Time ran out waiting for ${waiting}. Run again to go on.`] : []),
      ...(resolved.spec.atomic && shortfall > 0 && !superseded
        ? [
            `The fleet is atomic, and not all of it could be had, so none was added${[...launched].some((id) => kept.has(id)) ? ", but for the machines that were kept" : ""}.`,
          ]
        : []),
    ],
  }
}
