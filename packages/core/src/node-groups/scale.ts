import { balanceScaleUp } from "@fleetkit/kernel"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { CloudEffect } from "../driver/driver.ts"
import { amend, FleetkitError } from "../errors.ts"
import { type Bounded, sum } from "./plan.ts"
import type { NodeGroupPort, NodeGroupState } from "./port.ts"
import { CONCURRENCY, emit, type GroupRun, type NodeGroupDrain, type Run, setSize, write } from "./run.ts"
import { shrink } from "./shrink.ts"
import type { PlannedSize, ScaleOptions, ScalePlan, ScaleReport } from "./types.ts"

const FIRST_PAUSE_MS = 1000
const LONGEST_PAUSE_MS = 10_000
/** A group that is short keeps trying, so a failure older than this is about some earlier shortage. */
const RECENT_MS = 15 * 60_000

/*
 * Nothing is journalled. Every write sets an absolute size or names a machine, and a share is always taken back before
 * it is handed on, so the sizes never add up to more than the total. Running again after a kill finishes the job.
 */
export function runScale(
  port: NodeGroupPort,
  readLagSeconds: number,
  makePlan: CloudEffect<ScalePlan>,
  options: ScaleOptions<NodeGroupDrain>,
): CloudEffect<ScaleReport> {
  return Effect.gen(function* () {
    const { plan, groups } = yield* prepare(port, makePlan)
    const shrinking = plan.groups.filter(({ from, to }) => to < from).map(({ id }) => id)
    if (shrinking.length > 0 && !options.drain) {
      const message = `A total of ${plan.total} removes machines from ${shrinking.join(", ")}, which needs a drain hook.`
      return yield* Effect.fail(new FleetkitError("InvalidSpec", message, { problems: [{ field: "drain", message }] }))
    }
    const deadline = (yield* Clock.currentTimeMillis) + (options.timeoutSeconds ?? 300) * 1000
    const run: Run = { port, options, groups, removed: [], kept: [], warnings: [], wrote: false }
    yield* Effect.forEach(groups, (group) => resize(run, group), CONCURRENCY).pipe(
      Effect.andThen(settle(run, deadline, readLagSeconds * 1000)),
      Effect.mapError((error) => amend(error, { mayHaveTakenEffect: error.mayHaveTakenEffect || run.wrote })),
    )
    return report(plan, run)
  })
}

/** A killed run may have changed sizes that no listing showed yet, so after tidying up behind it, plan again. */
const prepare = Effect.fnUntraced(function* (port: NodeGroupPort, makePlan: CloudEffect<ScalePlan>) {
  const look = Effect.gen(function* () {
    const plan = yield* makePlan
    return { plan, groups: yield* Effect.forEach(plan.groups, (group) => start(port, group), CONCURRENCY) }
  })
  const first = yield* look
  const interrupted = first.groups.filter(({ state }) => state.interrupted)
  if (interrupted.length === 0) return first
  yield* Effect.forEach(interrupted, ({ planned }) => port.recover?.(planned.id) ?? Effect.void, CONCURRENCY)
  return yield* look
})

const start = Effect.fnUntraced(function* (port: NodeGroupPort, planned: PlannedSize) {
  const state = yield* port.inspect(planned.id)
  const now = yield* Clock.currentTimeMillis
  const isShort = state.members.length < state.size
  const old = state.failures.filter(({ at = now }) => !isShort || at < now - RECENT_MS)
  const group: GroupRun = { planned, state, size: state.size, resizedAt: now, old: new Set(old.map(({ id }) => id)) }
  return group
})

const resize = Effect.fnUntraced(function* (run: Run, group: GroupRun) {
  const { from, to } = group.planned
  if (to > from && to > group.size) yield* grow(run, group, to)
  else if (to < from) yield* shrink(run, group, Math.max(to, group.size - (from - to)))
})

const grow = (run: Run, group: GroupRun, size: number): CloudEffect<void> =>
  write(run, run.port.grow(group.planned.id, size)).pipe(Effect.andThen(setSize(run, group, size)))

/** Watches the groups until each has its machines or has failed, moving the shares of those that fail. */
const settle = Effect.fnUntraced(function* (run: Run, deadline: number, lagMs: number) {
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    yield* Effect.forEach(run.groups, (group) => observe(run, group, lagMs), CONCURRENCY)
    for (const group of run.groups) yield* takeBack(run, group)
    const moved = yield* topUp(run)
    const waiting = run.groups.filter((group) => !isDone(group))
    if (waiting.length === 0) return
    const left = deadline - (yield* Clock.currentTimeMillis)
    if (left <= 0) {
      run.warnings.push(
        `Stopped waiting for ${waiting.map(({ planned }) => planned.id).join(", ")}. The sizes stay set.`,
      )
      return
    }
    if (moved) pause = FIRST_PAUSE_MS
    yield* Effect.sleep(Math.min(pause, left))
  }
})

const observe = Effect.fnUntraced(function* (run: Run, group: GroupRun, lagMs: number) {
  const { id, from, to } = group.planned
  const askedAt = yield* Clock.currentTimeMillis
  const state = (group.state = yield* run.port.inspect(id))
  if (state.size !== group.size) {
    // A removal that the cloud counted twice. Left alone, the cloud would end a machine that nobody drained.
    if (to < from && state.size < group.size) return yield* grow(run, group, group.size)
    if (askedAt <= group.resizedAt + lagMs) return
    run.warnings.push(`Something else resized ${id} from ${group.size} to ${state.size} meanwhile.`)
    group.size = state.size
  }
  const failure = state.failures.find((each) => !group.old.has(each.id))
  if (!failure || group.failure || state.members.length >= state.size) return
  group.failure = { group: id, code: failure.code, message: failure.message }
  emit(run, { kind: "failed", failure: group.failure })
})

/** The groups that can be given more. */
const takers = ({ groups }: Run): Bounded[] =>
  groups.filter(({ failure }) => !failure).map(({ planned, size }) => ({ ...planned, size }))

/** How far the sizes are below what the plan adds up to. */
const missing = ({ groups }: Run): number => sum(groups, ({ planned, size }) => planned.to - size)

/** Takes back a failing group's empty slots. What the others have no room for stays, and the cloud keeps trying. */
const takeBack = Effect.fnUntraced(function* (run: Run, group: GroupRun) {
  if (!group.failure || group.state.size !== group.size) return
  const room = sum(takers(run), ({ size, maxSize }) => Math.max(0, maxSize - size)) - missing(run)
  const floor = Math.max(group.state.members.length, group.planned.minSize, group.size - room)
  if (floor < group.size) yield* setSize(run, group, yield* write(run, run.port.withdraw(group.planned.id, floor)))
})

/** Shares out whatever the total lacks, and says whether there was any. */
const topUp = Effect.fnUntraced(function* (run: Run) {
  const open = takers(run)
  const sizes = new Map(
    open.length > 0 ? balanceScaleUp(open, missing(run)).map(({ id, newSize }) => [id, newSize]) : [],
  )
  const growing = run.groups.filter(({ planned }) => sizes.has(planned.id))
  yield* Effect.forEach(growing, (group) => grow(run, group, sizes.get(group.planned.id)!), CONCURRENCY)
  return growing.length > 0
})

const running = ({ members }: NodeGroupState): number => members.filter(({ state }) => state === "running").length

function isDone({ planned, state, size, failure }: GroupRun): boolean {
  const isPinned = planned.from === planned.to && planned.minSize === planned.maxSize
  return isPinned || (state.size === size && running(state) >= (failure ? state.members.length : size))
}

function report(plan: ScalePlan, run: Run): ScaleReport {
  const groups = run.groups.map(({ planned: { id, from }, size, state }) => ({
    id,
    from,
    size,
    running: running(state),
  }))
  return {
    total: plan.total,
    groups,
    shortfall: Math.max(0, plan.total - sum(groups, (group) => Math.min(group.size, group.running))),
    surplus: Math.max(0, sum(groups, ({ size }) => size) - plan.total),
    failures: run.groups.flatMap(({ failure }) => failure ?? []),
    removed: run.removed.toSorted(),
    kept: run.kept,
    leftOut: plan.leftOut,
    warnings: [...plan.warnings, ...run.warnings],
  }
}
