import type { TemplateSeed } from "../model/scenario.ts"
import { checkDescription, checkName, type Properties, readBody, TemplateBody } from "./bodies.ts"
import { alreadyExists, inUse, invalid, required } from "./errors.ts"
import { link, locationField, parseReference, PROJECT, type Scope, timestamp } from "./links.ts"
import { found, readRoutes, type View } from "./lists.ts"
import { type Change, refuseOn } from "./operations.ts"
import type { Project, Template } from "./project.ts"
import { checkProperties, withDefaults } from "./properties.ts"
import { actionsOf, type Call, type Route } from "./route.ts"

/** It names no disk type and no public image, so that every series can run it. */
export const BASE_PROPERTIES: Properties = {
  machineType: "e2-standard-2",
  disks: [
    {
      boot: true,
      autoDelete: true,
      initializeParams: { sourceImage: `projects/${PROJECT}/global/images/base`, diskSizeGb: "100" },
    },
  ],
  networkInterfaces: [{ network: link("global/networks/default") }],
  scheduling: { provisioningModel: "STANDARD" },
}

export const putTemplate = (
  project: Project,
  scope: Scope,
  name: string,
  properties: Properties,
  origin: Template["origin"],
  description?: string,
): Template => {
  const resource = project.resource(scope, `${scope}/instanceTemplates/${name}`, origin)
  return project.templates.put(
    { ...resource, description, properties: withDefaults(properties) },
    origin === "scenario",
  )
}

export const seedTemplate = (project: Project, { cloud, name, region, data }: TemplateSeed): void => {
  if (cloud !== "gcp") return
  putTemplate(project, region ? `regions/${region}` : "global", name, { ...BASE_PROPERTIES, ...data }, "scenario")
}

/** The template that a request in `scope` refers to. */
export const resolveTemplate = (project: Project, scope: Scope, field: string, url: string): Template => {
  const reference = parseReference(url, "instanceTemplates")
  if (!reference) throw invalid(field, url, "The URL is malformed.")
  const template = found(project.templates.get(reference.path), reference.path)
  if (template.scope !== "global" && template.region !== project.regionOf(scope).name)
    throw invalid(field, url, "A regional instance template can be used only in its own region.")
  return template
}

const view = ({ id, number, name, description = "", properties, scope, createdAt }: Template): View => ({
  kind: "compute#instanceTemplate",
  id: number,
  creationTimestamp: timestamp(createdAt),
  name,
  description,
  properties,
  ...locationField(scope),
  selfLink: link(id),
})

const changeTo = ({ id, number }: Template, method: string): Change => ({
  type: `compute.instanceTemplates.${method}`,
  target: id,
  targetId: number,
})

const insert = ({ project, scope, body }: Call): Change => {
  const { name: given, description, properties } = readBody(TemplateBody, body)
  const name = checkName("resource.name", given)
  const path = `${scope}/instanceTemplates/${name}`
  if (!properties) throw required("resource.properties")
  checkDescription(description)
  checkProperties("resource.properties", properties)
  if (project.templates.get(path)) throw alreadyExists(path)
  return changeTo(putTemplate(project, scope, name, properties, "api", description), "insert")
}

const remove = ({ project, path }: Call): Change => {
  const template = found(project.templates.get(path), path)
  const { gceOldMembersHoldTemplate, gceInUseRefusal } = project.world.switches
  const user = [...project.groups.values(), ...project.nodePools.values()].find(
    (group) =>
      group.template === path || (gceOldMembersHoldTemplate && group.members.some((each) => each.template === path)),
  )
  if (user) return refuseOn(gceInUseRefusal, changeTo(template, "delete"), inUse("instance_template", path, user.id))
  project.templates.remove(path)
  return changeTo(template, "delete")
}

const resources = { global: "instanceTemplates", regions: "regionInstanceTemplates" }

export const templateRoutes: Route[] = [
  ...readRoutes({
    name: "instanceTemplates",
    kind: "compute#instanceTemplate",
    resources,
    list: ({ project }, scope) =>
      project.templates
        .list()
        .filter((each) => each.scope === scope)
        .map(view),
  }),
  { on: "POST instanceTemplates", actions: actionsOf(resources)("insert"), write: insert },
  { on: "DELETE instanceTemplates/*", actions: actionsOf(resources)("delete"), write: remove },
]
