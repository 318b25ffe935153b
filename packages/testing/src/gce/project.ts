import type { Region } from "../model/region.ts"
import type { Store } from "../model/store.ts"
import type { Group, Machine, MachineState, Resource } from "../model/types.ts"
import type { World } from "../model/world.ts"
import type { GroupBody, Properties } from "./bodies.ts"
import { type ErrorEntry, notFound } from "./errors.ts"
import { lastSegment, type Scope, zoneOf } from "./links.ts"

/** An instance template. Its id is its path. */
export interface Template extends Resource {
  readonly scope: Scope
  readonly number: string
  readonly properties: Properties
}

/** A place in a managed instance group, with or without a VM. */
export interface Member {
  readonly name: string
  readonly zone: string
  readonly template: string
  readonly action: "NONE" | "CREATING" | "RECREATING" | "DELETING"
  /** Fixed by its first VM. */
  readonly type?: string | undefined
  readonly machine?: { readonly id: string; readonly state: MachineState } | undefined
  readonly lastAttempt?: { readonly at: number; readonly error: ErrorEntry } | undefined
}

/** A managed instance group. Its id is its path. Members are part of the record, so that they lag with it. */
export interface ManagedGroup extends Group {
  readonly scope: Scope
  readonly number: string
  readonly fingerprint: string
  readonly template: string
  readonly zones: readonly string[]
  /** The rest of what the client sent, with Google's defaults. */
  readonly settings: GroupBody
  readonly members: readonly Member[]
  /** The names that `createInstances` gave to members that are yet to be placed. */
  readonly nextNames: readonly string[]
  /** Members as they were at each failed attempt, oldest first. */
  readonly failures: readonly Member[]
  readonly deleting: boolean
}

/** What a VM knows beyond the model's machine. */
export interface MachineDetail {
  readonly properties: Properties
  readonly template?: string | undefined
}

export const memberPath = ({ zone, name }: Pick<Member, "zone" | "name">): string => `zones/${zone}/instances/${name}`

/** The members that count toward `targetSize`. */
export const staying = (members: readonly Member[]): Member[] => members.filter(({ action }) => action !== "DELETING")

/** What Compute Engine adds to the model, and the ways to look it up. */
export class Project {
  readonly world: World
  readonly regions: readonly Region[]
  readonly templates: Store<Template>
  readonly groups: Store<ManagedGroup>
  /** The model's node groups, as the zonal groups that GKE would make for them. */
  readonly nodePools: Store<ManagedGroup>

  constructor(world: World) {
    this.world = world
    this.regions = world.regions.filter((region) => region.cloud === "gcp")
    this.templates = world.templateStore()
    this.groups = world.groupStore()
    this.nodePools = world.store()
  }

  findRegion(scope: Scope): Region | undefined {
    const zone = zoneOf(scope)
    return this.regions.find((region) => (zone ? region.zones.includes(zone) : scope === `regions/${region.name}`))
  }

  regionOf(scope: Scope): Region {
    const region = this.findRegion(scope)
    if (!region) throw notFound(scope)
    return region
  }

  newNumber(): string {
    return BigInt(`0x1${this.world.random.hex(15)}`).toString()
  }

  newFingerprint(): string {
    return Buffer.from(this.world.random.hex(16), "hex").toString("base64")
  }

  /** The common fields of a resource that is known by its path. */
  resource(scope: Scope, path: string, origin: Resource["origin"]): Resource & { scope: Scope; number: string } {
    const region = scope === "global" ? scope : this.regionOf(scope).name
    const [name, createdAt] = [lastSegment(path), this.world.now()]
    return { id: path, name, cloud: "gcp", region, origin, tags: {}, createdAt, scope, number: this.newNumber() }
  }

  /** Every VM that has had this name, oldest first. */
  machinesNamed(zone: string, name: string): Machine[] {
    const machines = this.regionOf(`zones/${zone}`).machines.values()
    return machines.filter((machine) => machine.name === name && machine.zone === zone && !machine.hidden)
  }

  /** The names that VMs and members hold in a region, each with its zone. */
  takenNames(region: Region): { zone: string; name: string }[] {
    const machines = region.machines.values().filter(({ state, hidden }) => state !== "terminated" && !hidden)
    const groups = [...this.groups.values(), ...this.nodePools.values()]
    return [...machines, ...groups.flatMap((group) => (group.region === region.name ? group.members : []))]
  }
}
