import { placementRules } from "../model/placement.ts"
import type { PlacementGroup } from "../model/types.ts"
import { ACCOUNT_ID, type Action, asRead, type View } from "./account.ts"
import { AwsError, invalidCombination, invalidValue } from "./errors.ts"
import { type FilterTable, matcher } from "./filters.ts"
import type { Params } from "./params.ts"
import { tagSet, tagsOf, tagsOnCreate } from "./tags.ts"
import type { Elements } from "./xml.ts"

const MAX_GROUPS = 500
const OTHER_ACCOUNT_ID = "210987654321"

const isOwn = (group: PlacementGroup): boolean => !group.shared

function unknown(name: string): never {
  throw new AwsError("InvalidPlacementGroup.Unknown", `The placement group '${name}' is unknown.`)
}

function byId(view: View<PlacementGroup>, id: string): PlacementGroup {
  const group = view.get(id)
  if (group || /^pg-[0-9a-f]{17}$/.test(id)) return group ?? unknown(id)
  throw new AwsError("InvalidPlacementGroupId.Malformed", `The placement group ID '${id}' is malformed.`)
}

// A group shared by another account has no name here.
const byName = (view: View<PlacementGroup>, name: string): PlacementGroup =>
  view.values().find((group) => isOwn(group) && group.name === name) ?? unknown(name)

/** The group that a `Placement` refers to, if it refers to one. */
export function findPlacement(view: View<PlacementGroup>, placement: Params): PlacementGroup | undefined {
  const [id, name] = [placement.text("GroupId"), placement.text("GroupName")]
  if (id && name) throw invalidCombination("Specify the placement group's ID or its name, but not both.")
  return id ? byId(view, id) : name ? byName(view, name) : undefined
}

const arn = (group: PlacementGroup): string =>
  `arn:aws:ec2:${group.region}:${group.shared ? OTHER_ACCOUNT_ID : ACCOUNT_ID}:placement-group/${group.name}`

const spreadLevel = (group: PlacementGroup): string | undefined => (group.strategy === "spread" ? "rack" : undefined)

export const placementGroupArn = (group: PlacementGroup | undefined): string | undefined => group && arn(group)

// Tags on a shared group show only to the account that set them.
const asSeen = (group: PlacementGroup): PlacementGroup => (group.shared ? { ...group, tags: {} } : group)

const show = (group: PlacementGroup): Elements => ({
  groupName: group.name,
  groupId: group.id,
  groupArn: arn(group),
  state: "available",
  strategy: group.strategy,
  partitionCount: group.partitions,
  spreadLevel: spreadLevel(group),
  tagSet: tagSet(group.tags),
})

const FILTERS: FilterTable<PlacementGroup> = {
  "group-name": ({ name }) => name,
  "group-arn": arn,
  "spread-level": spreadLevel,
  state: () => "available",
  strategy: ({ strategy }) => strategy,
}

export const placementGroupActions: Readonly<Record<string, Action>> = {
  CreatePlacementGroup({ region }, params) {
    const name = params.required("GroupName")
    const strategy = params.choice("Strategy", ["cluster", "spread", "partition"]) ?? params.missing("Strategy")
    const partitions = params.int("PartitionCount", 1, 7)
    const tags = tagsOnCreate(params, "placement-group")
    if (!/^[ -~]{1,255}$/.test(name)) throw invalidValue("A placement group's name is at most 255 ASCII characters.")
    if (partitions && strategy !== "partition") throw invalidCombination("PartitionCount needs the partition strategy.")
    if (params.choice("SpreadLevel", ["rack"]) && strategy !== "spread") {
      throw invalidCombination("SpreadLevel needs the spread strategy.")
    }
    const own = region.placementGroups.values().filter(isOwn)
    if (own.some((group) => group.name === name)) {
      throw new AwsError("InvalidPlacementGroup.Duplicate", `The placement group '${name}' already exists.`)
    }
    if (own.length >= MAX_GROUPS)
      throw new AwsError("PlacementGroupLimitExceeded", "The region has too many placement groups.")
    const group = { ...region.resource(region.newId("pg")), name, tags, ...placementRules("aws", strategy, partitions) }
    return { placementGroup: show(region.placementGroups.put(group)) }
  },

  DeletePlacementGroup(account, params) {
    const { region } = account
    const group = byName(account.asWritten(region.placementGroups), params.required("GroupName"))
    if (region.isInUse(group) || region.reservations.values().some((each) => each.placementGroup === group.id)) {
      throw new AwsError(
        "InvalidPlacementGroup.InUse",
        `The placement group '${group.name}' is in use and may not be deleted.`,
      )
    }
    region.placementGroups.remove(group.id)
    return { return: true }
  },

  DescribePlacementGroups({ region }, params) {
    const view = asRead(region.placementGroups)
    const asked = new Set([
      ...params.texts("GroupId").map((id) => byId(view, id)),
      ...params.texts("GroupName").map((name) => byName(view, name)),
    ])
    const groups = asked.size > 0 ? [...asked] : view.values().filter(isOwn)
    return {
      placementGroupSet: groups
        .map(asSeen)
        .filter(matcher(params, FILTERS, tagsOf))
        .map(show),
    }
  },
}
