import { placementRules } from "../model/placement.ts"
import type { PlacementGroup } from "../model/types.ts"
import { checkDescription, checkName, PolicyBody, readBody } from "./bodies.ts"
import { alreadyExists, inUse, invalid, unsimulated } from "./errors.ts"
import { link, locationField, type Scope, timestamp } from "./links.ts"
import { found, readRoutes, type View } from "./lists.ts"
import { type Change, refuseOn } from "./operations.ts"
import { memberPath, type Project } from "./project.ts"
import type { Call, Route } from "./route.ts"

const MAX_DOMAINS = 8

const pathOf = ({ region, name }: PlacementGroup): string => `regions/${region}/resourcePolicies/${name}`

/** The number of VMs that a compact policy was made for, if it was. It works at no other. */
export const vmCountOf = (policy: PlacementGroup | undefined): number | undefined =>
  (policy?.detail as PolicyBody["groupPlacementPolicy"])?.vmCount

const view = (policy: PlacementGroup): View => ({
  kind: "compute#resourcePolicy",
  id: /^\d+$/.test(policy.id) ? policy.id : undefined,
  creationTimestamp: timestamp(policy.createdAt),
  name: policy.name,
  description: policy.description,
  ...locationField(`regions/${policy.region}`),
  groupPlacementPolicy:
    policy.strategy === "cluster"
      ? { collocation: "COLLOCATED", vmCount: vmCountOf(policy) }
      : { availabilityDomainCount: policy.partitions },
  status: "READY",
  selfLink: link(pathOf(policy)),
})

const list = ({ project }: Call, scope: Scope): View[] =>
  project
    .regionOf(scope)
    .placementGroups.list()
    .filter(({ shared }) => !shared)
    .map(view)

const get = (call: Call): View | undefined => {
  const byId = call.project.world.switches.gcePolicyGetById
  return list(call, call.scope).find(({ name, id }) => name === call.name || (byId && id === call.name))
}

const insert = ({ project, scope, body }: Call): Change => {
  const region = project.regionOf(scope)
  const { name: given, description, groupPlacementPolicy: detail } = readBody(PolicyBody, body)
  const name = checkName("resource.name", given)
  checkDescription(description)
  if (!detail) throw unsimulated("resource policies other than group placement")
  const { collocation, availabilityDomainCount: domains } = detail
  const isCompact = collocation === "COLLOCATED"
  const field = "resource.groupPlacementPolicy.availabilityDomainCount"
  if (isCompact && (domains ?? 1) > 1) throw invalid(field, domains, "A collocated policy has one domain.")
  if (!isCompact && (domains === undefined || domains < 1 || domains > MAX_DOMAINS))
    throw invalid(field, domains, `Must be between 1 and ${MAX_DOMAINS}.`)

  const rules = placementRules("gcp", isCompact ? "cluster" : "spread", domains)
  const policy = { ...region.resource(project.newNumber()), ...rules, name, description, detail }
  if (region.placementGroups.values().some((each) => each.name === name)) throw alreadyExists(pathOf(policy))
  region.placementGroups.put(policy)
  return { type: "insert", target: pathOf(policy), targetId: policy.id }
}

/** The path of something that the policy is applied to. */
const userOf = (project: Project, scope: Scope, policy: PlacementGroup): string | undefined => {
  const region = project.regionOf(scope)
  const [machine] = region.isInUse(policy) ? region.machines.in("placementGroup", policy.id) : []
  if (machine) return memberPath(machine)
  const reservation = region.reservations.values().find(({ placementGroup }) => placementGroup === policy.id)
  if (reservation) return `zones/${reservation.zone}/reservations/${reservation.name}`
  const names = (template: string): readonly string[] =>
    project.templates.get(template)?.properties.resourcePolicies ?? []
  return project.groups
    .values()
    .find((group) => group.region === region.name && names(group.template).includes(policy.name))?.id
}

const remove = ({ project, scope, name, path }: Call): Change => {
  const { placementGroups } = project.regionOf(scope)
  const policy = found(
    placementGroups.values().find((each) => each.name === name && !each.shared),
    path,
  )
  const change = { type: "delete", target: path, targetId: view(policy).id as string | undefined }
  const user = userOf(project, scope, policy)
  if (user) return refuseOn(project.world.switches.gceInUseRefusal, change, inUse("resource_policy", path, user))
  placementGroups.remove(policy.id)
  return change
}

export const policyRoutes: Route[] = [
  ...readRoutes({
    name: "resourcePolicies",
    kind: "compute#resourcePolicy",
    resources: { regions: "resourcePolicies" },
    list,
    get,
  }),
  { on: "POST resourcePolicies", actions: { regions: "resourcePolicies.insert" }, write: insert },
  { on: "DELETE resourcePolicies/*", actions: { regions: "resourcePolicies.delete" }, write: remove },
]
