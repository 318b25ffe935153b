import type { Resource } from "@fleetkit/testing"
import { type Checker, isOurs, type Ledger, must } from "../ledger.ts"

/** No machine, group, template or placement group of anyone else is ever removed or resized. */
export function nothingForeign(): Checker {
  let theirs: string[] | undefined
  const describe = (each: Resource): string => `${each.id}${"size" in each ? ` of size ${String(each.size)}` : ""}`
  const look = ({ simulator: { truth } }: Ledger): string[] =>
    [...truth.groups(), ...truth.templates(), ...truth.placementGroups()].filter((each) => !isOurs(each)).map(describe)

  return {
    name: "nothing foreign is removed",
    removed: (machine) => must(isOurs(machine), () => `${machine.id} has the tags ${JSON.stringify(machine.tags)}`),
    opened: (ledger) => void (theirs = look(ledger)),
    finished(_run, ledger) {
      const now = look(ledger)
      for (const each of theirs ?? []) must(now.includes(each), () => `${each} is gone or changed`)
    },
  }
}
