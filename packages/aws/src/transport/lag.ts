import type { FleetkitError } from "@fleetkit/core"
import type { CloudEffect } from "@fleetkit/core/driver"
import { amend } from "@fleetkit/core/internal"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { isLagging } from "./classify.ts"

const FIRST_PAUSE_MS = 500
const LONGEST_PAUSE_MS = 8000

/**
 * Repeats `attempt` until its result is `done`, or until one that began `seconds` after the first is not done either.
 * The bound is a time rather than a count, because only time tells something too new from something gone.
 */
export function poll<A>(seconds: number, attempt: CloudEffect<A>, done: (result: A) => boolean): CloudEffect<A> {
  return Effect.gen(function* () {
    const deadline = (yield* Clock.currentTimeMillis) + seconds * 1000
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
      const began = yield* Clock.currentTimeMillis
      const result = yield* attempt
      if (done(result) || began >= deadline) return result
      yield* Effect.sleep(Math.max(0, Math.min(pause, deadline - (yield* Clock.currentTimeMillis))))
    }
  })
}

/** Retries `request` for `seconds` while it fails in a way that time may cure: by default, on something too new. */
export function patiently<A>(
  seconds: number,
  request: CloudEffect<A>,
  curable: (error: FleetkitError) => boolean = isLagging,
): CloudEffect<A> {
  return Effect.suspend(() => {
    let unsure = false
    const attempt = request.pipe(
      Effect.mapError((error) => {
        unsure ||= error.mayHaveTakenEffect
        return unsure ? uncertain(error) : error
      }),
      Effect.result,
    )
    const last = poll(seconds, attempt, (result) => result._tag === "Success" || !curable(result.failure))
    return Effect.flatMap(last, Effect.fromResult)
  })
}

/** Sends a deletion. What stays unknown for the whole read lag is gone, which is a success. */
export function removing(readLagSeconds: number, request: CloudEffect<unknown>): CloudEffect<void> {
  return patiently(readLagSeconds, request).pipe(orIfMissing(undefined), Effect.asVoid)
}

/** Turns `NotFound` into a value. */
export function orIfMissing<B>(value: B): <A>(request: CloudEffect<A>) => CloudEffect<A | B> {
  return Effect.catch((error: FleetkitError) => (error.tag === "NotFound" ? Effect.succeed(value) : Effect.fail(error)))
}

/** The same error, from a step that has already changed something. */
export function uncertain(error: FleetkitError): FleetkitError {
  return amend(error, { mayHaveTakenEffect: true })
}
