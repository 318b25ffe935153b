import type { Labels } from "@fleetkit/core"
import type { Resource } from "../model/types.ts"
import { AwsError, invalidValue } from "./errors.ts"
import type { Params } from "./params.ts"
import type { Elements } from "./xml.ts"

const MAX_TAGS = 50

export const tagsOf = (resource: Resource): Labels => resource.tags

export function tagSet(tags: Labels): Elements[] | undefined {
  const entries = Object.entries(tags)
  return entries.length > 0 ? entries.map(([key, value]) => ({ key, value })) : undefined
}

export function checkTagCount(tags: Labels): Labels {
  if (Object.keys(tags).filter((key) => !key.startsWith("aws:")).length <= MAX_TAGS) return tags
  throw new AwsError("TagLimitExceeded", `A resource can have at most ${MAX_TAGS} tags.`)
}

export function readTags(items: readonly Params[]): Labels {
  const tags = new Map<string, string>()
  for (const item of items) {
    const [key, value] = [item.required("Key"), item.text("Value") ?? ""]
    if (Array.from(key).length > 128) throw invalidValue("Tag key exceeds the maximum length of 128 characters")
    if (Array.from(value).length > 256) throw invalidValue("Tag value exceeds the maximum length of 256 characters")
    if (/^aws:/i.test(key)) throw invalidValue("Tag keys starting with 'aws:' are reserved for internal use")
    if (tags.has(key)) throw invalidValue(`Duplicate tag key '${key}' specified.`)
    tags.set(key, value)
  }
  return checkTagCount(Object.fromEntries(tags))
}

/** The tags of a request's `TagSpecification` by resource type, of which only `allowed` may appear. */
export function readTagSpecifications(params: Params, allowed: readonly string[]): ReadonlyMap<string, Labels> {
  const byType = new Map<string, Labels>()
  for (const specification of params.children("TagSpecification")) {
    const type = specification.required("ResourceType")
    if (!allowed.includes(type))
      throw invalidValue(`'${type}' is not a valid taggable resource type for this operation.`)
    if (byType.has(type))
      throw invalidValue("The same resource type may not be specified more than once in tag specifications")
    if (!specification.has("Tag")) throw invalidValue("Tag specification must have at least one tag")
    byType.set(type, readTags(specification.children("Tag")))
  }
  return byType
}

/** The tags for the one resource that a call creates. */
export const tagsOnCreate = (params: Params, type: string): Labels =>
  readTagSpecifications(params, [type]).get(type) ?? {}
