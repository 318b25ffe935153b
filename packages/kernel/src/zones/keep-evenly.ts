import { checkAmount, checkList, checkWeight, invalid, isWeight } from "../mix/checks.ts"
import { scaleFor, toUnits, unitsToReach } from "../mix/grid.ts"

/** A running machine that a shrink may remove. */
export interface RankedMachine {
  /** Its capacity units. */
  readonly weight: number
  /** Within a zone, lower ranks are kept first. */
  readonly rank: number
}

/** A zone that may lose machines. */
export interface ZoneMachines {
  /** Capacity units that stay in the zone in any case. */
  readonly held: number
  /** The machines to choose among. */
  readonly machines: readonly RankedMachine[]
}

interface Candidate extends RankedMachine {
  readonly zone: number
  readonly index: number
}

/** A zone's machines, in the order in which it keeps them. */
interface Line {
  readonly machines: readonly Candidate[]
  total: number
  next: number
  /** The lightest machine passed over because it alone would reach the amount. */
  passed: Candidate | undefined
}

const byPreference = (a: Candidate, b: Candidate): number => a.rank - b.rank || b.weight - a.weight

function checkZones(zones: readonly ZoneMachines[]): void {
  checkList("zones", zones)
  zones.forEach(({ held, machines }, zone) => {
    checkAmount(`zones[${zone}].held`, held)
    checkList(`zones[${zone}].machines`, machines)
    machines.forEach(({ weight, rank }, index) => {
      if (isWeight(weight) && Number.isFinite(rank)) return
      checkWeight(`zones[${zone}].machines[${index}].weight`, weight)
      throw invalid(`zones[${zone}].machines[${index}].rank`, "a finite number", rank)
    })
  })
}

const headOf = (line: Line): Candidate | undefined => line.passed ?? line.machines[line.next]

function lightest(lines: readonly Line[]): Line | undefined {
  let best: Line | undefined
  for (const line of lines) {
    const head = headOf(line)
    if (head && (!best || (line.total - best.total || byPreference(head, headOf(best)!)) < 0)) best = line
  }
  return best
}

/** Moves past the machines of the line's best rank that reach `rest` alone, and takes the heaviest that does not. */
function takeBelow(line: Line, rest: number): Candidate | undefined {
  const { rank } = headOf(line)!
  while (line.machines[line.next]?.rank === rank) {
    const machine = line.machines[line.next++]!
    if (machine.weight < rest) return machine
    if (machine.weight !== line.passed?.weight) line.passed = machine
  }
  return undefined
}

/**
 * Lets the lightest zone take a machine until the need is met. Where one machine would finish, that ending is noted and
 * lighter machines of no worse a rank are tried in its place. The ending with the least overshoot wins.
 */
function choose(lines: readonly Line[], need: number): Candidate[] {
  const picks: Candidate[] = []
  let ending: { readonly picks: number; readonly last: Candidate; readonly total: number } | undefined
  let total = 0
  for (let line = lightest(lines); line; line = lightest(lines)) {
    if (ending && headOf(line)!.rank > ending.last.rank) break
    const machine = takeBelow(line, need - total)
    if (line.passed && total + line.passed.weight < (ending?.total ?? Infinity)) {
      ending = { picks: picks.length, last: line.passed, total: total + line.passed.weight }
    }
    if (!machine) break
    picks.push(machine)
    line.total += machine.weight
    total += machine.weight
  }
  return ending ? [...picks.slice(0, ending.picks), ending.last] : picks
}

/** Drops what the need can do without, worst rank first, unless its zone would fall too far behind the fullest. */
function withoutSurplus(picks: readonly Candidate[], held: readonly number[], need: number): Set<Candidate> {
  const kept = new Set(picks)
  const added = held.map(() => 0)
  for (const { zone, weight } of picks) added[zone]! += weight
  const heaviest = picks.reduce((most, { weight }) => Math.max(most, weight), 0)
  let total = added.reduce((sum, units) => sum + units, 0)
  const canDrop = ({ zone, weight }: Candidate): boolean => {
    const limit = held[zone]! + added[zone]! - weight + heaviest
    return total - weight >= need && added.every((units, other) => units === 0 || held[other]! + units <= limit)
  }
  const small = picks.filter(({ weight }) => total - weight >= need).reverse()
  small.sort((a, b) => b.rank - a.rank || b.weight - a.weight)
  // A drop from the fullest zone can allow one elsewhere.
  for (let before = Infinity; kept.size < before;) {
    before = kept.size
    for (const machine of small) {
      if (!canDrop(machine) || !kept.delete(machine)) continue
      added[machine.zone]! -= machine.weight
      total -= machine.weight
    }
  }
  return kept
}

/**
 * Chooses the machines that survive a shrink: at least `amount` units of them, or all if they fall short. The result
 * has `true` for each machine to keep, by zone, in the order given.
 *
 * The lightest zone keeps its next machine: lower rank first, then heavier, then earlier. Near the end, lighter machines
 * are preferred where they land closer to `amount`. From an even start, the totals of zones that had machines to spare
 * differ by at most the heaviest machine kept, and the overshoot is less than that machine. To shrink without regard
 * to zones, pass all machines as one zone.
 *
 * @throws RangeError naming the field, for bad input.
 */
export function keepEvenly(zones: readonly ZoneMachines[], amount: number): boolean[][] {
  checkAmount("amount", amount)
  checkZones(zones)
  const scale = scaleFor(([] as RankedMachine[]).concat(...zones.map((zone) => zone.machines)), amount)
  const need = unitsToReach(amount, scale)
  const held = zones.map((zone) => toUnits(zone.held, scale))
  const lines = zones.map(({ machines }, zone): Line => {
    const candidates = machines.map(({ weight, rank }, index) => ({
      weight: toUnits(weight, scale),
      rank,
      zone,
      index,
    }))
    return { machines: candidates.sort(byPreference), total: held[zone]!, next: 0, passed: undefined }
  })
  const keep = zones.map(({ machines }) => machines.map(() => false))
  if (need > 0) for (const { zone, index } of withoutSurplus(choose(lines, need), held, need)) keep[zone]![index] = true
  return keep
}
