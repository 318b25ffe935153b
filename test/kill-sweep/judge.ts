import type { FleetSpec, Market, Report } from "@fleetkit/core"
import type { Machine, Simulator } from "@fleetkit/testing"
import { expect } from "vitest"
import { type Phase, targetsOf } from "./subjects.ts"

const isLive = ({ state }: Machine): boolean => state !== "terminating" && state !== "terminated"
const idsOf = (things: readonly { id: string }[]): string[] => things.map(({ id }) => id).toSorted()

function weightOf({ type, vcpu }: Machine, { machines, capacity }: FleetSpec): number {
  const listed =
    "length" in machines ? machines.find((each) => typeof each !== "string" && each.type === type) : undefined
  return (typeof listed === "object" ? listed.weight : undefined) ?? (capacity.unit === "vcpu" ? vcpu : 1)
}

/** Notes what exists before a phase. The function returned judges, by the model's truth, what the phase left. */
export function judgeOf({ truth, calls }: Simulator, { spec, destroy }: Phase): (report: Report) => void {
  // Machines that were launched and then removed again show here, though the fleet's final size would hide them.
  const known = new Set(truth.allMachines().map(({ address }) => address))
  const before = truth.machines().filter(isLive)

  return (report) => {
    const live = truth.machines().filter(isLive)
    const started = truth.allMachines().filter(({ address }) => !known.has(address))
    const ended = before.filter(({ address }) => !live.some((each) => each.address === address))
    expect(
      calls.filter(({ outcome }) => outcome === "unhandled"),
      "unhandled requests",
    ).toEqual([])
    expect(idsOf(started.filter((machine) => !isLive(machine))), "machines launched in vain").toEqual([])
    expect(idsOf(report.nodes), "the report's machines").toEqual(idsOf(live))
    if (destroy) {
      const others = truth.leftovers().filter(({ resource }) => resource !== "machine")
      return expect(idsOf([...live, ...others]), "left by destroy").toEqual([])
    }

    expect(report.shortfall, "the shortfall").toBe(0)
    for (const market of ["on-demand", "spot"] satisfies Market[]) {
      const inMarket = (machines: Machine[]): Machine[] => machines.filter((each) => each.market === market)
      expectCapacity(inMarket(live), spec, targetsOf(spec)[market], market)
      expect(Math.min(inMarket(started).length, inMarket(ended).length), `${market} machines replaced`).toBe(0)
    }
    if (spec.distribution?.shape === "any-single-zone")
      expect(new Set(live.map(({ zone }) => zone)).size, "zones").toBe(1)
    const owned = spec.placement ? idsOf(truth.placementGroups()) : [undefined]
    expect([...new Set(live.map(({ placementGroup }) => placementGroup))], "placement groups").toEqual(owned)
  }
}

// Where the cloud picks weighted pools, each zone's share may round up to a whole machine.
function expectCapacity(machines: Machine[], spec: FleetSpec, target: number, market: Market): void {
  const weights = machines.map((machine) => weightOf(machine, spec))
  const units = weights.reduce((sum, weight) => sum + weight, 0)
  const shares = spec.distribution?.shape === "any" ? 1 : new Set(machines.map(({ zone }) => zone)).size
  expect(units, `${market} units`).toBeGreaterThanOrEqual(target)
  expect(units, `${market} units`).toBeLessThanOrEqual(target + (Math.max(1, ...weights) - 1) * shares)
}
