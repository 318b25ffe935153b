import type { Machine } from "@fleetkit/testing"
import { type Checker, isOurs, jobOf, LONGEST_LAG_MS, must, reportOf, roleOf, roundingOf, unitsOf } from "../ledger.ts"
import { targetOf } from "../specs.ts"

/**
 * Whenever a machine starts, its market holds no more than some standing apply asks for. A shrink can pick a member
 * whose loss no listing shows yet. A weighted group then keeps the replacement, until an apply that can see it.
 */
export function noDoubleLaunch(): Checker {
  const unseenLosses = new Set<Machine>()
  return {
    name: "no double launch",
    started(machine, ledger) {
      if (jobOf(machine) !== undefined) return
      const role = roleOf(machine)
      const held = ledger.fleet.filter((each) => jobOf(each) === undefined && roleOf(each) === role)
      const excused = [...unseenLosses].filter((each) => roleOf(each) === role)
      const specs = ledger.specs("apply")
      must(
        specs.some(
          (spec) =>
            unitsOf(held, spec) - unitsOf(excused, spec) <= targetOf(spec, role) + roundingOf(spec, ledger.region),
        ),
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
