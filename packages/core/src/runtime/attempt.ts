import * as Effect from "effect/Effect"
import type { CloudEffect } from "../driver/driver.ts"
import { FleetkitError } from "../errors.ts"

/** Runs pure code that refuses by throwing. Anything else that it throws is a bug, and stays a defect. */
export function attempt<A>(run: () => A): CloudEffect<A> {
  return Effect.suspend(() => {
    try {
      return Effect.succeed(run())
    } catch (thrown) {
      return thrown instanceof FleetkitError ? Effect.fail(thrown) : Effect.die(thrown)
    }
  })
}

/** Stops `effect` with an `Aborted` error when `signal` aborts, and never starts it if it already has. */
export function abortable<A>(effect: CloudEffect<A>, signal: AbortSignal | undefined): CloudEffect<A> {
  if (!signal) return effect
  const error = (): FleetkitError => new FleetkitError("Aborted", "The call was aborted.", { cause: signal.reason })
  const aborted = Effect.callback<never, FleetkitError>((resume) => {
    const stop = (): void => resume(Effect.fail(error()))
    if (signal.aborted) return stop()
    signal.addEventListener("abort", stop, { once: true })
    return Effect.sync(() => signal.removeEventListener("abort", stop))
  })
  return Effect.suspend(() => (signal.aborted ? Effect.fail(error()) : Effect.raceFirst(effect, aborted)))
}
