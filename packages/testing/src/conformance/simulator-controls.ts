import type { Machines } from "../model/machines.ts"
import type { Machine } from "../model/types.ts"
import { type Simulator, worldOf } from "../simulator.ts"
import type { DriverControls } from "./harness.ts"

const FOR_EVER = 1_000_000

/** Every control of the conformance suite, for a driver that talks to this simulator. */
export function simulatorControls(simulator: Simulator): DriverControls {
  const world = worldOf(simulator)
  const undo: (() => void)[] = []

  function onMachine(idOrName: string, change: (machines: Machines, machine: Machine) => unknown): void {
    world.sync()
    for (const { machines } of world.regions)
      for (const machine of machines.values())
        if ([machine.id, machine.name].includes(idOrName)) change(machines, machine)
  }

  return {
    reset() {
      for (const step of undo.splice(0)) step()
      simulator.update({ faults: {}, stock: [], quotas: [] })
    },
    limitStock: (type, count) => simulator.update({ stock: [{ type, count }] }),
    limitQuota: (vcpus) => simulator.update({ quotas: [{ vcpus }] }),
    failWrites: (kind, times) => simulator.update({ faults: { script: [{ kind, times, write: true }] } }),
    shortenPages: () => simulator.update({ faults: { shortPageRate: 1, emptyPageRate: 0.5 } }),
    failReadsAfter(reads) {
      const script = [{ kind: "server-error", write: false, nth: reads + 1, times: FOR_EVER } as const]
      simulator.update({ faults: { shortPageRate: 1, script } })
    },
    stop: (id) => onMachine(id, (machines, machine) => machines.stop(machine.id)),
    protect(id) {
      const set = (value: boolean): void =>
        onMachine(id, (machines, each) => machines.update(each.id, { protected: value }))
      set(true)
      undo.push(() => set(false))
    },
    crowd(placementGroup, { type, zone }, count) {
      if (count > 0)
        simulator.update({ machines: [{ type, zone, count, placementGroup, tags: { crowd: placementGroup } }] })
      const crowd = simulator.truth.machines().filter(({ tags }) => tags["crowd"] === placementGroup)
      undo.push(() => crowd.forEach(({ id }) => world.regionOfZone(zone)?.machines.discard(id)))
    },
    reserve({ type, zone }, access) {
      const region = world.regionOfZone(zone)
      const before = new Set(region?.reservations.values())
      simulator.update({ reservations: [{ type, zone, count: 1, targeted: access === "targeted" }] })
      const { id = "", name = id } = region?.reservations.values().find((each) => !before.has(each)) ?? {}
      undo.push(() => region?.reservations.erase(id))
      return name
    },
    addNodeGroup({ pool: { type, zone }, ...group }) {
      simulator.update({ nodeGroups: [{ ...group, type, zone }] })
      undo.push(() => world.regionOfZone(zone)?.nodeGroups.resize(group.name, 0))
    },
    countWrites: () => simulator.calls.filter(({ write }) => write).length,
  }
}
