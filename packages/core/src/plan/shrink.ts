import { keepEvenly } from "@fleetkit/kernel"
import { byText, EPSILON, groupBy, largest, sum } from "../collections.ts"
import { Mark } from "../marks.ts"
import type { Blueprint } from "./blueprint.ts"
import type { Held } from "./holdings.ts"

export interface ShrinkInput {
  readonly blueprint: Blueprint
  /** One market's machines. */
  readonly held: readonly Held[]
  readonly target: number
  /** The zones where the shape wants machines. */
  readonly zones: readonly string[]
  readonly pinned: ReadonlySet<string>
  readonly goFirst: ReadonlySet<string>
}

const unitsIn = (held: readonly Held[]): number => sum(held, ({ weight }) => weight)

/**
 * A launch overshoots by less than its heaviest machine, so less than that is rounding and not surplus.
 * That is what keeps a second apply of the same spec from trimming.
 */
export function isSurplus(units: number, target: number, heaviest: number): boolean {
  return heaviest > 0 && units - target >= heaviest - EPSILON
}

/** The machines to remove from a market, if it has a surplus. */
export function pickVictims({ blueprint, held, target, zones, pinned, goFirst }: ShrinkInput): Held[] {
  if (
    !isSurplus(
      unitsIn(held),
      target,
      largest(held, ({ weight }) => weight),
    )
  )
    return []
  const { shape } = blueprint
  const level = shape === "even" || shape === "balanced"
  // Only `even` would rather keep a fallback machine than let its zone fall behind.
  const isMisplaced = ({ machine }: Held): boolean =>
    !zones.includes(machine.zone) || (shape !== "even" && machine.labels[Mark.fallback] !== undefined)

  const kept = held.filter(({ machine }) => pinned.has(machine.id))
  const free = held
    .filter(({ machine }) => !pinned.has(machine.id) && !goFirst.has(machine.id))
    .sort((a, b) => (a.price ?? 0) - (b.price ?? 0) || byText(a.machine.id, b.machine.id))
  const chosen = held.filter(({ machine }) => !pinned.has(machine.id) && goFirst.has(machine.id))

  for (const pool of [free.filter((each) => !isMisplaced(each)), free.filter(isMisplaced), chosen]) {
    const missing = target - unitsIn(kept)
    if (missing <= EPSILON || pool.length === 0) continue
    const zoneOf = ({ machine }: Held): string => (level ? machine.zone : "")
    const keptByZone = groupBy(kept, zoneOf)
    const lots = [...groupBy(pool, zoneOf)].sort(([a], [b]) => byText(a, b))
    const stays = keepEvenly(
      lots.map(([zone, machines]) => ({
        held: unitsIn(keptByZone.get(zone) ?? []),
        machines: machines.map((each) => ({ weight: each.weight, rank: rankOf(each) })),
      })),
      missing,
    )
    lots.forEach(([, machines], lot) => machines.forEach((each, index) => stays[lot]?.[index] && kept.push(each)))
  }
  const staying = new Set(kept)
  return held.filter((each) => !staying.has(each))
}

/** Lower ranks are kept first. */
function rankOf({ machine, drift }: Held): number {
  if (machine.labels[Mark.fallback] !== undefined) return 3
  if (drift) return 2
  return machine.reservation === undefined ? 1 : 0
}
