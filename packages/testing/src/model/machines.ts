import { type Cap, holdsCapacity } from "./caps.ts"
import type { Context } from "./context.ts"
import type { QuotaRule } from "./scenario.ts"
import type { Store } from "./store.ts"
import type { EndReason, Machine } from "./types.ts"

/** The ways to look up live machines. A placement zone's key is `GROUP/ZONE`, and a partition's `GROUP/ZONE/N`. */
export type MachineIndex = "group" | "subnet" | "reservation" | "placementGroup" | "placementZone" | "partition"

function indexKeys(machine: Machine): string[] {
  if (machine.state === "terminated") return []
  const { group, subnet, placementGroup, zone, partition } = machine
  const active = holdsCapacity(machine)
  const keys: Record<MachineIndex, string | false | undefined> = {
    group,
    subnet,
    placementGroup,
    reservation: active && machine.reservation,
    placementZone: active && placementGroup && `${placementGroup}/${zone}`,
    partition: active && partition !== undefined && `${placementGroup}/${zone}/${partition}`,
  }
  return Object.entries(keys).flatMap(([index, key]) => (key ? [`${index}:${key}`] : []))
}

/** One region's machines and their lives. Every change goes through here, which keeps the indexes and caps right. */
export class Machines {
  readonly #context: Context
  readonly #store: Store<Machine>
  readonly #index = new Map<string, Set<string>>()
  #quotas: readonly Cap<QuotaRule>[] = []

  constructor(context: Context) {
    this.#context = context
    this.#store = context.store()
  }

  get quotas(): readonly Cap<QuotaRule>[] {
    return this.#quotas
  }

  set quotas(caps: readonly Cap<QuotaRule>[]) {
    for (const machine of this.values().filter(holdsCapacity)) for (const cap of caps) cap.count(machine, 1)
    this.#quotas = caps
  }

  /** The truth about one machine, terminated or not. */
  get(id: string): Machine | undefined {
    return this.#store.get(id)
  }

  /** The truth about every machine there has been. */
  values(): Machine[] {
    return this.#store.values()
  }

  /** What a client sees of one machine. It may be terminated. */
  read(id: string): Machine | undefined {
    const machine = this.#store.read(id)
    return machine?.hidden ? undefined : machine
  }

  /** What a client sees of all machines, terminated ones included. */
  list(): Machine[] {
    return this.#store.list().filter((machine) => !machine.hidden)
  }

  /** The live machines with this key. */
  in(index: MachineIndex, key: string): Machine[] {
    return [...(this.#index.get(`${index}:${key}`) ?? [])].flatMap((id) => this.get(id) ?? [])
  }

  count(index: MachineIndex, key: string): number {
    return this.#index.get(`${index}:${key}`)?.size ?? 0
  }

  /** Starts an admitted machine; `Region.launch` is the way in. A `settled` one is running and visible at once. */
  start(machine: Machine, settled: boolean): Machine {
    const { startSeconds, faults } = this.#context.conditions
    const fails = !settled && this.#context.random.chance(faults.failedStartRate)
    if (settled || (startSeconds === 0 && !fails)) return this.#save({ ...machine, state: "running" }, settled)
    this.#context.after(startSeconds * 1000 || 1000, () => {
      const current = this.get(machine.id)
      if (current?.state !== "pending" || current.createdAt !== machine.createdAt) return
      if (fails) this.terminate(machine.id, "launch-failed")
      else this.update(machine.id, { state: "running" })
    })
    return this.#save({ ...machine, state: "pending" })
  }

  update(id: string, change: Partial<Machine>): Machine {
    return this.#save({ ...this.#require(id), ...change })
  }

  /** Ends a machine, after the scenario's delay. Ending it again changes nothing. */
  terminate(id: string, endReason: EndReason = "requested"): Machine {
    const machine = this.#require(id)
    if (machine.state === "terminating" || machine.state === "terminated") return machine
    const end = (): Machine => this.update(id, { state: "terminated", endReason, endedAt: this.#context.now() })
    const { stopSeconds } = this.#context.conditions
    if (stopSeconds === 0) return end()
    this.#context.after(stopSeconds * 1000, end)
    return this.update(id, { state: "terminating", endReason })
  }

  stop(id: string, endReason: EndReason = "requested"): Machine {
    const machine = this.#require(id)
    const canStop = machine.state === "pending" || machine.state === "running"
    return canStop ? this.update(id, { state: "stopped", endReason }) : machine
  }

  /** Undoes a launch of this same call, leaving no trace: for all-or-nothing requests. */
  discard(id: string): void {
    this.#account(this.#require(id), -1)
    this.#store.erase(id)
  }

  #require(id: string): Machine {
    const machine = this.get(id)
    if (!machine) throw new Error(`The simulator has no machine ${id}.`)
    return machine
  }

  #save(machine: Machine, settled = false): Machine {
    const previous = this.get(machine.id)
    if (previous) this.#account(previous, -1)
    this.#account(machine, 1)
    return this.#store.put(machine, settled)
  }

  #account(machine: Machine, sign: 1 | -1): void {
    for (const key of indexKeys(machine)) {
      const ids = this.#index.get(key) ?? new Set()
      if (sign === 1) this.#index.set(key, ids.add(machine.id))
      else if (ids.delete(machine.id) && ids.size === 0) this.#index.delete(key)
    }
    if (!holdsCapacity(machine)) return
    for (const cap of [...this.#context.conditions.stock, ...this.#quotas]) cap.count(machine, sign)
  }
}
