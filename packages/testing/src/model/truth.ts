import type { Group, Machine, PlacementGroup, Resource } from "./types.ts"
import type { World } from "./world.ts"

/** Something that a client made and has not removed. */
export interface Leftover extends Resource {
  /** What it is. */
  readonly resource: "machine" | "group" | "template" | "placement-group"
}

/** What really exists, in every region, with no lag. Check invariants against this. */
export interface Truth {
  /** The machines that are not terminated. */
  machines(): Machine[]
  /** Every machine there has been. */
  allMachines(): Machine[]
  /** Fleets, managed groups and node groups that can still launch. */
  groups(): Group[]
  /** Launch templates and instance templates. */
  templates(): Resource[]
  /** Placement groups and placement policies. */
  placementGroups(): PlacementGroup[]
  /** Every live thing that was made through an API. */
  leftovers(): Leftover[]
}

export function createTruth(world: World): Truth {
  const current =
    <T>(view: () => T) =>
    (): T => {
      world.sync()
      return view()
    }
  const allMachines = current(() => world.regions.flatMap((region) => region.machines.values()))
  const machines = (): Machine[] => allMachines().filter(({ state }) => state !== "terminated")
  const groups = current(() => world.groups().filter((group) => group.live))
  const templates = current(() => world.templates())
  const placementGroups = current(() => world.regions.flatMap((region) => region.placementGroups.values()))
  const left = (resource: Leftover["resource"], all: readonly Resource[]): Leftover[] =>
    all.filter(({ origin }) => origin === "api").map((each) => ({ ...each, resource }))
  return {
    machines,
    allMachines,
    groups,
    templates,
    placementGroups,
    leftovers: () => [
      ...left("machine", machines()),
      ...left("group", groups()),
      ...left("template", templates()),
      ...left("placement-group", placementGroups()),
    ],
  }
}
