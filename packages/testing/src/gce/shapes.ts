import type { Launcher } from "./launcher.ts"
import type { Member } from "./project.ts"

export const SHAPES: readonly string[] = ["EVEN", "BALANCED", "ANY", "ANY_SINGLE_ZONE"]

const least = <T>(items: readonly T[], score: (item: T) => number): T | undefined =>
  items.reduce<T | undefined>(
    (best, item) => (best === undefined || score(item) < score(best) ? item : best),
    undefined,
  )

/** How many VMs or members each zone has. */
export class Tally {
  readonly #counts = new Map<string, number>()

  constructor(placed: readonly { readonly zone: string }[] = []) {
    for (const { zone } of placed) this.add(zone, 1)
  }

  of(zone: string): number {
    return this.#counts.get(zone) ?? 0
  }

  add(zone: string, by: number): void {
    this.#counts.set(zone, this.of(zone) + by)
  }

  /** The gap between the fullest and the emptiest of these zones. */
  skew(zones: readonly string[]): number {
    const counts = zones.map((zone) => this.of(zone))
    return Math.max(...counts) - Math.min(...counts)
  }
}

/** The zone for the next of `wanted` VMs. Where no zone has stock it still names one, and the VM is stuck there. */
export const nextZone = (
  shape: string,
  zones: readonly string[],
  { launcher, tally, wanted }: { launcher: Launcher; tally: Tally; wanted: number },
): string | undefined => {
  const emptiest = (among: readonly string[]): string | undefined => least(among, (zone) => tally.of(zone))
  if (shape === "EVEN" || zones.length === 1) return emptiest(zones)
  const pinned = shape === "ANY_SINGLE_ZONE" ? zones.find((zone) => tally.of(zone) > 0) : undefined
  if (pinned) return pinned

  const offering = zones.filter((zone) => launcher.isOffered(zone))
  const stocked = offering.filter((zone) => launcher.room(zone) > 0)
  const usable = [stocked, offering].find((each) => each.length > 0) ?? zones
  if (shape === "BALANCED") return emptiest(usable)
  const needed = shape === "ANY_SINGLE_ZONE" ? wanted : 1
  const reservedFirst = usable.toSorted(
    (a, b) => Number(launcher.hasReservation(b)) - Number(launcher.hasReservation(a)),
  )
  return least(reservedFirst, (zone) => -Math.min(needed, launcher.room(zone)))
}

/** The members that a shrink takes, in the shape's order. Ties go by the order given, which knows nothing of load. */
export const scaleInOrder = (shape: string, members: readonly Member[], template: string, count: number): Member[] => {
  const tally = new Tally(members)
  const running = (member: Member): number => Number(member.machine?.state === "running")
  const score = (member: Member): number => {
    if (shape === "EVEN") return running(member) - 2 * tally.of(member.zone)
    if (shape === "BALANCED") return running(member) * (members.length + 1) - tally.of(member.zone)
    return 2 * running(member) + Number(member.template === template)
  }
  const left = [...members]
  return Array.from({ length: count }).flatMap(() => {
    const victim = least(left, score)
    if (!victim) return []
    tally.add(victim.zone, -1)
    return left.splice(left.indexOf(victim), 1)
  })
}
