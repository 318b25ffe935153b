import type { FleetSpec } from "@fleetkit/core"
import type { SimulatedMachine } from "@fleetkit/testing"
import { type Checker, isOurs, jobOf, LONGEST_LAG_MS, must, reportOf, roleOf, roundingOf, unitsOf } from "../ledger.ts"
import { targetOf } from "../specs.ts"
import { coverOf, leftOf } from "../survival.ts"

/**
 * Whenever a machine starts, its market holds no more than some standing apply asks for. A shrink can pick a member
 * whose loss no listing shows yet. A weighted group then keeps the replacement, until an apply that can see it.
 */
export function noDoubleLaunch(): Checker {
  const unseenLosses = new Set<SimulatedMachine>()
  return {
    name: "no double launch",
    started(machine, ledger) {
      if (jobOf(machine) !== undefined) return
      const role = roleOf(machine)
      const held = ledger.seen.filter(
        (each) => jobOf(each) === undefined && roleOf(each) === role && !ledger.replaceable.has(each.address),
      )
      const excused = [...unseenLosses].filter((each) => roleOf(each) === role)
      const specs = ledger.specs("apply")
      // What one standing apply starts, another may be replacing.
      const replaces = ledger.standing.some((request) => request.kind === "apply" && request.allowReplace)
      const distinct = replaces ? [...new Map(specs.map((spec) => [JSON.stringify(spec), spec])).values()] : []
      // The other market's machines may be refused, and land where their cover is. The cover then moves.
      const wanted = (spec: FleetSpec): number => (coverOf(spec, role) > 0 ? 2 * coverOf(spec) : targetOf(spec, role))
      const most = (spec: FleetSpec): number => wanted(spec) + roundingOf(spec, ledger.region)
      // What an earlier spec left may all lie in the wrong place. Then the cover comes before that surplus goes.
      const others = ledger.seen.filter((each) => jobOf(each) === undefined && each.address !== machine.address)
      const isLackingCover = (spec: FleetSpec): boolean =>
        coverOf(spec, role) > 0 &&
        leftOf(others, spec) < Math.min(spec.capacity.total, leftOf([machine, ...others], spec))
      must(
        specs.some((spec) => unitsOf(held, spec) - unitsOf(excused, spec) <= most(spec) || isLackingCover(spec)) ||
          held.length <= distinct.reduce((sum, spec) => sum + most(spec), 0) * Number(distinct.length > 1),
        () =>
          `${machine.id} makes ${held.length} ${role} machines; the targets are ${specs.map((spec) => targetOf(spec, role)).join(", ")}`,
      )
    },
    finished(run, { lost, region }) {
      if (run.request.kind !== "apply" || region.style !== "weighted") return
      if (run.alone && reportOf(run)?.kept.length === 0) unseenLosses.clear()
      for (const { machine, at } of lost)
        if (isOurs(machine) && machine.group !== undefined && run.startedAt - at <= LONGEST_LAG_MS)
          unseenLosses.add(machine)
    },
  }
}
