import * as Effect from "effect/Effect"
import * as Metric from "effect/Metric"

const DESCRIPTIONS = {
  "fleetkit.cloud.calls": "Requests sent to the cloud, retries included",
  "fleetkit.cloud.retries": "Requests that were sent again",
  "fleetkit.machines.launched": "Plain machines launched",
  "fleetkit.machines.removed": "Machines removed",
  "fleetkit.refusals": "Refusals of capacity",
} as const

export type CounterName = keyof typeof DESCRIPTIONS

export function count(name: CounterName, attributes: Record<string, string>, by: number = 1): Effect.Effect<void> {
  if (by === 0) return Effect.void
  const counter = Metric.counter(name, { description: DESCRIPTIONS[name], incremental: true })
  return Metric.update(Metric.withAttributes(counter, attributes), by)
}
