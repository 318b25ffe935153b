import type { Region } from "../model/region.ts"
import type { EndReason, Machine } from "../model/types.ts"
import { GceError } from "./errors.ts"
import { choicesOf, Launcher } from "./launcher.ts"
import { type ManagedGroup, type Member, type Project, staying } from "./project.ts"
import { nextZone, scaleInOrder, Tally } from "./shapes.ts"

/** A stuck member logs its failure again this often, while anything else happens. */
const RELOG_MS = 60_000
const MAX_FAILURES_KEPT = 2000

export const shapeOf = ({ settings }: ManagedGroup): string => settings.distributionPolicy?.targetShape ?? "ANY"

/** Launches a group's VMs from one of its templates; of one type, for the repair of a member that had a VM. */
export const launcherFor = (project: Project, group: ManagedGroup, template: string, type?: string): Launcher => {
  const { properties: own = {} } = project.templates.get(template) ?? {}
  const { allInstancesConfig, instanceFlexibilityPolicy } = group.settings
  const properties = { ...own, labels: { ...own.labels, ...allInstancesConfig?.properties?.labels } }
  const choices = type ? [{ type, rank: 0 }] : choicesOf(properties, instanceFlexibilityPolicy)
  return new Launcher(project, project.regionOf(group.scope), { properties, template, choices, group: group.id })
}

/** A member as its VM now is. */
export const withMachine = (member: Member, { id, state, type }: Machine): Member => {
  if (member.machine?.id === id && member.machine.state === state) return member
  const action = state === "running" && member.action !== "DELETING" ? "NONE" : member.action
  return { ...member, action, type, machine: { id, state }, lastAttempt: undefined }
}

/** A member after a failed attempt. It is unchanged while the failure is not news. */
export const withFailure = (member: Member, error: GceError, now: number): Member => {
  const { lastAttempt } = member
  const message = `Instance '${member.name}' creation failed: ${error.message}`
  if (lastAttempt?.error.message === message && now < lastAttempt.at + RELOG_MS) return member
  return { ...member, lastAttempt: { at: now, error: { ...error.toEntry(), message } } }
}

/** The group with these members, and their new failures in its history; or nothing, if they are the ones it has. */
export const withMembers = (group: ManagedGroup, members: readonly Member[]): ManagedGroup | undefined => {
  if (members.length === group.members.length && members.every((each, at) => each === group.members[at]))
    return undefined
  const logged = new Set(group.members.map((member) => member.lastAttempt))
  const news = members.filter(({ lastAttempt }) => lastAttempt && !logged.has(lastAttempt))
  return { ...group, members, nextNames: [], failures: [...group.failures, ...news].slice(-MAX_FAILURES_KEPT) }
}

/** A new member's name: the group's base name and four random characters. */
export const newMemberName = (project: Project, group: ManagedGroup, taken: Set<string>): string => {
  for (;;) {
    const suffix = project.world.random
      .below(36 ** 4)
      .toString(36)
      .padStart(4, "0")
    const name = `${group.settings.baseInstanceName}-${suffix}`
    if (taken.size < taken.add(name).size) return name
  }
}

/** Starts a member's deletion. One with no VM is gone at once. */
export const dismiss = (region: Region, member: Member, reason: EndReason): Member[] => {
  const machine = member.machine && region.machines.terminate(member.machine.id, reason)
  if (!machine || machine.state === "terminated") return []
  return [withMachine({ ...member, action: "DELETING" }, machine)]
}

/** One pass of Google's controller over one group. */
class Pass {
  readonly #project: Project
  readonly #region: Region
  readonly #group: ManagedGroup
  readonly #launchers = new Map<string, Launcher>()
  /** Stock only falls during a pass's launches, so one refusal answers for every like member. */
  readonly #refusals = new Map<string, GceError>()
  #members: readonly Member[]

  constructor(project: Project, group: ManagedGroup) {
    this.#project = project
    this.#region = project.regionOf(group.scope)
    this.#group = group
    this.#members = group.members
  }

  run(): readonly Member[] {
    this.#members = this.#members.flatMap((member) => this.#observe(member))
    this.#shrink(staying(this.#members).length - this.#group.size)
    this.#applyUpdatePolicy()
    this.#members = this.#members.map((member) => (this.#needsVm(member) ? this.#attempt(member) : member))
    this.#grow(this.#group.size - staying(this.#members).length)
    return this.#members
  }

  #observe(member: Member): Member[] {
    const machine = member.machine && this.#region.machines.get(member.machine.id)
    if (!machine) return [member]
    if (member.action === "DELETING") return machine.state === "terminated" ? [] : [member]
    const { defaultActionOnFailure, forceUpdateOnRepair } = this.#group.settings.instanceLifecyclePolicy ?? {}
    const isUp = machine.state === "pending" || machine.state === "running"
    if (isUp || defaultActionOnFailure === "DO_NOTHING") return [withMachine(member, machine)]

    // The new VM takes the old one's name, so it waits until that one is gone.
    const old = this.#region.machines.terminate(machine.id, machine.endReason)
    const action = member.action === "CREATING" ? "CREATING" : "RECREATING"
    if (old.state !== "terminated") return [withMachine(member.action === action ? member : { ...member, action }, old)]
    const update = forceUpdateOnRepair === "YES" && { template: this.#group.template, type: undefined }
    return [{ ...member, action, machine: undefined, ...update, ...(update && this.#repairZone(member)) }]
  }

  #repairZone(member: Member): { zone: string } | undefined {
    const launcher = this.#launcher(this.#group.template)
    const mayMove = this.#group.settings.instanceLifecyclePolicy?.onRepair?.allowChangingZone === "YES"
    const zone = mayMove && [member.zone, ...this.#group.zones].find((each) => launcher.room(each) > 0)
    return zone ? { zone } : undefined
  }

  #dismiss(victims: readonly Member[]): void {
    const chosen = new Set(victims)
    const reason = this.#group.deleting ? "requested" : "scaled-in"
    this.#members = this.#members.flatMap((each) => (chosen.has(each) ? dismiss(this.#region, each, reason) : [each]))
  }

  #shrink(count: number): void {
    if (count <= 0) return
    const members = this.#project.world.random.shuffled(staying(this.#members))
    this.#dismiss(scaleInOrder(shapeOf(this.#group), members, this.#group.template, count))
  }

  /** Proactive policies delete healthy VMs; growth then replaces them. */
  #applyUpdatePolicy(): void {
    const { settings, zones, template } = this.#group
    const { type, instanceRedistributionType } = settings.updatePolicy ?? {}
    if (type === "PROACTIVE") this.#dismiss(staying(this.#members).filter((member) => member.template !== template))
    if (instanceRedistributionType !== "PROACTIVE" || shapeOf(this.#group) !== "EVEN") return
    const tally = new Tally(staying(this.#members))
    const fullestFirst = zones.toSorted((a, b) => tally.of(b) - tally.of(a))
    const share = (rank: number): number => Math.ceil((this.#group.size - rank) / zones.length)
    this.#shrink(fullestFirst.reduce((sum, zone, rank) => sum + Math.max(0, tally.of(zone) - share(rank)), 0))
  }

  #grow(count: number): void {
    if (count <= 0) return
    const { template, zones, nextNames } = this.#group
    const [launcher, tally] = [this.#launcher(template), new Tally(staying(this.#members))]
    const taken = new Set(this.#project.takenNames(this.#region).map(({ name }) => name))
    const added = Array.from({ length: count }, (_, index) => {
      const zone = nextZone(shapeOf(this.#group), zones, { launcher, tally, wanted: count - index }) ?? ""
      const name = nextNames[index] ?? newMemberName(this.#project, this.#group, taken)
      tally.add(zone, 1)
      return this.#attempt({ name, zone, template, action: "CREATING" })
    })
    this.#members = [...this.#members, ...added]
  }

  #needsVm({ action, machine }: Member): boolean {
    return machine === undefined && action !== "DELETING"
  }

  /** Tries to give a member a VM, in its own zone only. */
  #attempt(member: Member): Member {
    const { template, type, zone, name } = member
    const pool = `${template} ${type} ${zone}`
    const result = this.#refusals.get(pool) ?? this.#launcher(template, type).launch(zone, name)
    if (!(result instanceof GceError)) return withMachine(member, result)
    this.#refusals.set(pool, result)
    return withFailure(member, result, this.#project.world.now())
  }

  #launcher(template: string, type?: string): Launcher {
    const key = `${template} ${type}`
    const launcher = this.#launchers.get(key) ?? launcherFor(this.#project, this.#group, template, type)
    this.#launchers.set(key, launcher)
    return launcher
  }
}

/** Holds every group at its size, and finishes deletions. */
export const reconcileGroups = (project: Project): void => {
  for (const group of project.groups.values()) {
    const members = new Pass(project, group).run()
    const changed = withMembers(group, members)
    if (group.deleting && members.length === 0) project.groups.remove(group.id)
    else if (changed) project.groups.put(changed)
  }
}
