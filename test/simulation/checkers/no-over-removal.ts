import type { FleetSpec } from "@fleetkit/core"
import type { SimulatedMachine } from "@fleetkit/testing"
import { type Checker, isOurs, jobOf, type Ledger, must, roleOf, unitsOf } from "../ledger.ts"
import { targetOf, typesOf, weightOf } from "../specs.ts"

// The longest from a listing's oldest news to the last request that it can cause: lag, sending window and request.
export const BLIND_MS: number = (90 + 120 + 30) * 1000

/**
 * A machine goes only if it is released, reaped, destroyed, rolled back, or surplus to some standing apply. Losses too recent
 * for a listing to show count as still there.
 */
export const noOverRemoval = (): Checker => ({
  name: "no over-removal",
  removed(machine, ledger) {
    if (!isOurs(machine) || isAskedFor(machine, ledger) || isTakenBack(machine, ledger)) return
    must(jobOf(machine) === undefined, () => `${machine.id} was acquired for ${jobOf(machine)}, and nobody released it`)
    const role = roleOf(machine)
    const unseen = ledger.lost.filter(({ at }) => ledger.clock.now() - at <= BLIND_MS).map((each) => each.machine)
    const all = [...ledger.fleet, ...unseen].filter((each) => isOurs(each) && jobOf(each) === undefined)
    const left = all.filter((each) => roleOf(each) === role)
    const specs = ledger.specs("apply")
    // Where old and new do not fit together, a replacement goes in turns, at most one machine down. A fleet that is below
    // its total trades a machine only for a heavier one.
    const isTurn = (spec: FleetSpec): boolean => {
      if (!ledger.standing.some((each) => each.kind === "apply" && each.allowReplace)) return false
      const isBounded =
        spec.placement || Object.keys(spec.limits ?? {}).length > 0 || ledger.standing.some((each) => "plan" in each)
      const weight = isBounded ? unitsOf([machine], spec) : 0
      const isFull = ledger.seen.filter(isOurs).length + 1 >= (spec.limits?.maxNodes ?? Infinity)
      const hasHeavier = ledger.region.catalog.machineTypes.some(
        ({ name, vcpu }) => typesOf(spec).includes(name) && weightOf(spec, { type: name, vcpu }) > weight,
      )
      return unitsOf(all, spec) + weight >= spec.capacity.total || (isFull && hasHeavier)
    }
    must(
      specs.some((spec) => unitsOf(left, spec) >= targetOf(spec, role) || isTurn(spec)),
      () =>
        `without ${machine.id} there are ${left.length} ${role} machines; the targets are ${specs.map((spec) => targetOf(spec, role)).join(", ")}`,
    )
  },
})

export const isAskedFor = (machine: SimulatedMachine, { standing, clock }: Ledger): boolean =>
  standing.some((request) => {
    if (request.kind === "release")
      return request.ids.includes(machine.id) || (request.key !== undefined && request.key === jobOf(machine))
    // The reaper's clock may be a little ahead.
    if (request.kind === "reap") return Number(machine.tags["fleetkit-expires"]) * 1000 <= clock.now() + 10_000
    return request.kind === "destroy"
  })

/** Part of an atomic launch that no report has handed over, or a group's member that arrived as its place was given up. */
export function isTakenBack(machine: SimulatedMachine, ledger: Ledger): boolean {
  if (machine.group !== undefined) return ledger.scarce && ledger.clock.now() - machine.createdAt <= BLIND_MS
  return (
    [...ledger.specs("apply"), ...ledger.specs("acquire")].some(({ atomic }) => atomic) &&
    !(jobOf(machine) === undefined ? ledger.handedOver : ledger.acquired).has(machine.id)
  )
}
