import type * as Effect from "effect/Effect"

/** Where spans and metrics go. */
export interface Telemetry {}

export function withTelemetry(_telemetry: Telemetry): <A, E>(effect: Effect.Effect<A, E>) => Effect.Effect<A, E> {
  return (effect) => effect
}
