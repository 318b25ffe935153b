import { type Checker, jobOf, must, roleOf, roundingOf, unitsOf } from "../ledger.ts"
import { targetOf } from "../specs.ts"

/** Whenever a machine starts, its market holds no more than some standing apply asks for. */
export const noDoubleLaunch = (): Checker => ({
  name: "no double launch",
  started(machine, ledger) {
    if (jobOf(machine) !== undefined) return
    const role = roleOf(machine)
    const held = ledger.fleet.filter((each) => jobOf(each) === undefined && roleOf(each) === role)
    const specs = ledger.specs("apply")
    must(
      specs.some((spec) => unitsOf(held, spec) <= targetOf(spec, role) + roundingOf(spec, ledger.region)),
      () =>
        `${machine.id} makes ${held.length} ${role} machines; the targets are ${specs.map((spec) => targetOf(spec, role)).join(", ")}`,
    )
  },
})
