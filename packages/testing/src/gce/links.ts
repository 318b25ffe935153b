/** The simulated account's one project. */
export const PROJECT = "demo"
export const PROJECT_NUMBER = "123456789012"

/** Where a resource lives, as its URL spells it. */
export type Scope = "global" | `regions/${string}` | `zones/${string}`

const ORIGIN = /^https:\/\/(?:www|compute)\.googleapis\.com\/compute\/(?:v1|beta)\//
const RESOURCE = /^(?:projects\/([^/]+)\/)?(global|(?:regions|zones)\/[^/]+)\/([^/]+)\/([^/]+)$/
const ZONE = /^(?:projects\/[^/]+\/)?zones\/([^/]+)$/

/** A resource as messages name it. Everywhere else here, a path starts at the scope. */
export const inProject = (path: string): string => (path.startsWith("projects/") ? path : `projects/${PROJECT}/${path}`)

export const link = (path: string): string => `https://www.googleapis.com/compute/v1/${inProject(path)}`

export const lastSegment = (path: string): string => path.slice(path.lastIndexOf("/") + 1)

export const zoneOf = (scope: Scope): string | undefined =>
  scope.startsWith("zones/") ? lastSegment(scope) : undefined

export const isOurProject = (project: string): boolean => project === PROJECT || project === PROJECT_NUMBER

/** Reads a full or partial URL into a collection. A bare name is not one. Another project's path keeps its prefix. */
export const parseReference = (
  text: string,
  collection: string,
): { scope: Scope; name: string; path: string } | undefined => {
  const [, project = PROJECT, scope, found, name] = RESOURCE.exec(text.replace(ORIGIN, "")) ?? []
  if (!scope || !name || found !== collection) return undefined
  const prefix = isOurProject(project) ? "" : `projects/${project}/`
  return { scope: scope as Scope, name, path: `${prefix}${scope}/${collection}/${name}` }
}

/** The zone named by a full or partial URL. */
export const parseZone = (text: string): string | undefined => ZONE.exec(text.replace(ORIGIN, ""))?.[1]

/** The `zone` or `region` field of a resource in this scope. */
export const locationField = (scope: Scope): { zone?: string; region?: string } =>
  scope === "global" ? {} : { [zoneOf(scope) ? "zone" : "region"]: link(scope) }

/** Google writes times with a Pacific offset, which trips readers that compare them as text. */
export const timestamp = (millis: number): string =>
  new Date(millis - 8 * 3_600_000).toISOString().replace("Z", "-08:00")
