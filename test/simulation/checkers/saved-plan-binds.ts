import { type Checker, jobOf, must } from "../ledger.ts"
import { hourlyUsd } from "./limits-hold.ts"

/** Applying a saved plan removes no more than it showed, and launches nothing past its cost ceiling. */
export const savedPlanBinds = (): Checker => ({
  name: "a saved plan binds",
  finished({ request, alone, started, removed }, ledger) {
    if (request.kind !== "apply" || !request.plan || !alone) return
    const { removes, cost } = request.plan
    const count = removed.filter(({ id }) => ledger.handedOver.has(id)).length
    must(count <= removes.machines, () => `${count} machines went, and the plan showed ${removes.machines}`)
    const spent = hourlyUsd(
      ledger.fleet.filter((machine) => jobOf(machine) === undefined),
      ledger,
    )
    const ceiling = (cost?.ceilingHourlyUsd ?? Infinity) + 1e-6
    must(
      started.length === 0 || ledger.busy.size > 0 || spent <= ceiling,
      () => `${spent} USD an hour passes the ceiling of ${ceiling}`,
    )
  },
})
