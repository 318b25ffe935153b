// How many more machines a placement group takes, and when that is why a fleet falls short.
import { groupBy, unique } from "../../base/lists.ts"
import { roundUp, sum } from "../../base/numbers.ts"
import { isIn } from "../../state/view.ts"
import type { LimitHit } from "../inventory/limits.ts"
import { type Allocation, type AllocationInput, type Need, shortfallOf } from "./allocation.ts"
import { pinnedAmong } from "./partitions.ts"
import type { RequestInput } from "./requests.ts"
import { foreignMembers } from "./single-zone.ts"

type Occupancy = Pick<RequestInput, "resolved" | "round" | "inventory" | "present" | "expected">

interface Growth {
  readonly needs: readonly Need[]
  /** The zone that the fleet is tied to. */
  readonly zone: string | undefined
}

/** The zone of each machine that is in the placement group, or on its way there. */
function occupants({ resolved, round, inventory, present, expected }: Occupancy): string[] {
  const { placement } = resolved
  if (!placement) return []
  const arriving = unique([...inventory.arriving, ...pinnedAmong(expected)]).filter(({ member }) => !member)
  return [
    ...foreignMembers(resolved, round),
    ...present.filter(({ machine }) => isIn(machine, placement)).map(({ machine }) => machine.zone),
    ...arriving.flatMap(({ group, units, scale, zone }) =>
      Array.from({ length: roundUp(units / scale / (group.pools[0]?.weight ?? 1)) }, () => zone ?? ""),
    ),
  ]
}

export function placementRoom(request: Occupancy): AllocationInput["room"] {
  const { maxPerZone = Infinity, maxMachines = Infinity } = request.resolved.placement?.rules ?? {}
  const zones = occupants(request)
  const byZone = groupBy(zones, (zone) => zone)
  return (zone) => Math.max(0, Math.min(maxPerZone - (byZone.get(zone)?.length ?? 0), maxMachines - zones.length))
}

/** A shortfall in zones that the placement group has no more room in is the group's doing, not the cloud's. */
export function placementLimitHit(
  request: Occupancy & Growth,
  input: AllocationInput,
  addPlan: Allocation & Pick<AllocationInput, "zones">,
): LimitHit | undefined {
  const { resolved, needs, zone } = request
  const { placement } = resolved
  const { additions, zones } = addPlan
  if (!placement || shortfallOf(needs, addPlan) === 0) return undefined
  if (zone !== undefined && zones.length === 0) {
    const message = `cluster group ${placement.name} lies in ${zone}, where this fleet cannot launch`
    return { kind: "placement", tag: "InvalidSpec", field: "placement", message }
  }

  const full = zones.filter(
    (name) => input.room(name) <= sum(additions, ({ offer, count }) => (offer.zone === name ? count : 0)),
  )
  if (full.length === 0) return undefined
  const { maxPerZone, maxMachines } = placement.rules
  const limit = maxPerZone === undefined ? `${maxMachines} machines` : `${maxPerZone} machines in each zone`
  const foreign = foreignMembers(resolved, request.round).filter((name) => full.includes(name)).length
  const message =
    `${resolved.spec.capacity.total}${resolved.survival ? " with its cover" : ""} does not fit in ${full.join(", ")}: a ${placement.strategy} placement group has a limit of ${limit}` +
    (foreign > 0 ? `, and ${placement.name} already holds ${foreign} that are not this fleet's` : "")
  return { kind: "placement", tag: "LimitExceeded", field: "capacity.total", message }
}
