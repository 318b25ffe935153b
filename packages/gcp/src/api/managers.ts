import type { CloudEffect } from "@fleetkit/core/driver"
import type { Compute } from "./compute.ts"
import { type Location, nameIn, segment } from "./links.ts"
import type { InstanceGroupManager, ManagedInstance } from "./methods.ts"

/** A managed instance group, as the fields that address it in a request. */
export type ManagerAddress = Location & { readonly instanceGroupManager: string }

/** Zonal and regional groups have the same methods, in two services. */
export function managerService(location: Location): "instanceGroupManagers" | "regionInstanceGroupManagers" {
  return "zone" in location ? "instanceGroupManagers" : "regionInstanceGroupManagers"
}

export function getManager(compute: Compute, address: ManagerAddress): CloudEffect<InstanceGroupManager> {
  return compute.get(`${managerService(address)}.get`, address)
}

export function listMembers(compute: Compute, address: ManagerAddress): CloudEffect<ManagedInstance[]> {
  return compute.list(`${managerService(address)}.listManagedInstances`, address)
}

/** The link of the template that new members get. `versions` overrides the older field. */
export function templateOf(manager: InstanceGroupManager): string {
  return manager.versions?.[0]?.instanceTemplate ?? manager.instanceTemplate ?? ""
}

/** A member has a name and a zone before it has a VM. */
export function memberRef({ instance }: ManagedInstance): { readonly id: string; readonly zone: string } {
  return { id: nameIn(instance), zone: segment(instance, "zones") ?? "" }
}

export function isLeaving({ currentAction }: ManagedInstance): boolean {
  return currentAction === "DELETING" || currentAction === "ABANDONING"
}
