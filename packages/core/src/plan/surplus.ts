import { EPSILON, largest, sum } from "../collections.ts"
import type { Market } from "../model.ts"
import type { Blueprint } from "./blueprint.ts"
import { isStuck, type Unfilled } from "./group-state.ts"
import { gapToward, type Held, type Holdings } from "./holdings.ts"
import { isSurplus, pickVictims } from "./shrink.ts"
import type { Situation } from "./situation.ts"

/** What a market has too much of. */
export interface Surplus {
  readonly victims: readonly Held[]
  /** Capacity on its way that is no longer wanted. */
  readonly unwanted: readonly Unfilled[]
  /** How many more machines would go if none were pinned. */
  readonly blocked: number
  /** Whether it must wait to see the members that are on their way, before it can choose. */
  readonly undecided: boolean
}

const NONE: Surplus = { victims: [], unwanted: [], blocked: 0, undecided: false }

export function surplusOf(
  blueprint: Blueprint,
  { pinned, drained, view }: Situation,
  holdings: Holdings,
  market: Market,
  zones: readonly string[],
): Surplus {
  const target = blueprint.targets[market]
  // A doubtful machine may be dead. Keeping it in another's place could leave too few.
  const held = holdings.own.filter(({ toward, machine }) => toward === market && !view.doubtful.has(machine.id))
  const arriving = holdings.unfilled.filter((gap) => gapToward(gap) === market && !isStuck(gap))

  if (arriving.length > 0) {
    const units = sum(held, ({ weight }) => weight) + sum(arriving, (gap) => gap.units)
    const heaviest = Math.max(
      largest(held, ({ weight }) => weight),
      largest(arriving, ({ group, scale }) => scale * largest(group.pools, ({ weight }) => weight)),
    )
    if (!isSurplus(units, target, target === 0 ? EPSILON * 2 : heaviest)) return NONE
    const canWithdraw = ({ group, member }: Unfilled): boolean =>
      holdings.groups.some((state) => state.group === group && (state.market ? member !== undefined : !state.settling))
    const unwanted = arriving.filter(canWithdraw)
    return { ...NONE, unwanted, undecided: unwanted.length === 0 }
  }

  const input = { blueprint, held, target, zones, pinned, drained }
  const victims = pickVictims(input)
  const unpinned = pinned.size > 0 ? pickVictims({ ...input, pinned: new Set() }) : victims
  return { ...NONE, victims, blocked: Math.max(0, unpinned.length - victims.length) }
}

/** Stuck capacity stays while nothing else can take its place, so that the cloud goes on trying for it. */
export function stuckToWithdraw(
  stuck: readonly Unfilled[],
  stillMissing: number,
  growing: ReadonlySet<string>,
): Unfilled[] {
  const replaced = ({ zone }: Unfilled): number => (zone !== undefined && growing.has(zone) ? 1 : 0)
  let allowance = stillMissing
  return stuck
    .toSorted((a, b) => replaced(a) - replaced(b))
    .flatMap((gap) => {
      const kept = allowance <= EPSILON ? 0 : gap.member ? gap.units : Math.min(gap.units, allowance)
      allowance -= kept
      const lightest = Math.min(...gap.group.pools.map(({ weight }) => weight))
      const spare = gap.units - kept
      return spare > EPSILON && (kept === 0 || spare >= lightest - EPSILON) ? [{ ...gap, units: spare }] : []
    })
}
