import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"

/** A cloud's rate limit, as a token bucket. */
export interface RateLimit {
  /** How much may go at once. */
  readonly burst: number
  /** How fast the allowance comes back. */
  readonly perSecond: number
}

/** Callers wait their turn: each takes its tokens at once, and sleeps off the debt. */
export function tokenBucket({ burst, perSecond }: RateLimit): (cost: number) => Effect.Effect<void> {
  let tokens = burst
  let updated: number | undefined
  return (cost) =>
    Effect.flatMap(Clock.currentTimeMillis, (now) => {
      const refill = (Math.max(0, now - (updated ?? now)) / 1000) * perSecond
      tokens = Math.min(burst, tokens + refill) - cost
      updated = now
      if (tokens >= 0) return Effect.void
      return Effect.sleep((-tokens / perSecond) * 1000).pipe(
        Effect.onInterrupt(() => Effect.sync(() => void (tokens += cost))),
      )
    })
}
