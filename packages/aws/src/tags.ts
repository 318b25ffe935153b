import type { Filter, ResourceType, Tag, TagSpecification } from "@aws-sdk/client-ec2"
import type { Labels } from "@fleetkit/core"

export function labelsOf(tags: readonly Tag[] = []): Labels {
  return Object.fromEntries(tags.map(({ Key = "", Value = "" }) => [Key, Value]))
}

/** Sorted, so that a request sent again with the same token is the same request. */
export function tagsOf(labels: Labels): Tag[] {
  return Object.keys(labels)
    .toSorted()
    .map((Key) => ({ Key, Value: labels[Key] }))
}

export function tagging(labels: Labels, ...resources: ResourceType[]): TagSpecification[] {
  const Tags = tagsOf(labels)
  return Tags.length === 0 ? [] : resources.map((ResourceType) => ({ ResourceType, Tags }))
}

/** A filter that matches these values literally: EC2 reads `*` and `?` as wildcards. */
export function filter(Name: string, ...values: readonly string[]): Filter {
  return { Name, Values: values.map((value) => value.replace(/[\\*?]/g, "\\$&")) }
}

export function tagFilters(labels: Labels): Filter[] {
  return Object.entries(labels).map(([key, value]) => filter(`tag:${key}`, value))
}
