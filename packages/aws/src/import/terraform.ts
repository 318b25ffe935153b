import type { PlacementGroupSpec } from "@fleetkit/core"
import { type DraftSpec, printable, referent, Setting, show } from "@fleetkit/core/internal"
import { type TerraformContext, toLabels, toName } from "@fleetkit/core/internal"
import { nameFrom, type Template, templateAsNamed, translateFleet } from "./fleet.ts"

const OUTPUTS = ["id", "arn", "region", "tags_all", "timeouts"]

export function fromFleetResource(fleet: Setting, context: TerraformContext): DraftSpec {
  fleet.ignore(...OUTPUTS, "fleet_instance_set", "fleet_state", "fulfilled_capacity", "fulfilled_on_demand_capacity")
  const terminates = fleet.get("terminate_instances")
  if (terminates.given && !terminates.flag()) terminates.drop("destroying a fleet always ends its machines")
  const { address, module, type } = context.resource
  const name = nameFrom(fleet.get("tags").entries()) ?? address.slice(`${module}${type}.`.length)
  return translateFleet(fleet, toName(name), (specification) => findTemplate(specification, context))
}

function findTemplate(specification: Setting, { resource, all }: TerraformContext): Template {
  const [id, name] = [specification.get("launch_template_id"), specification.get("launch_template_name")]
  const template = referent(id.given ? id : name, resource, all, ["aws_launch_template"])
  if (!template) return templateAsNamed(specification)
  const { name: knownName, instance_type: instanceType } = template.values
  const byName = id.pending && typeof knownName === "string"
  if (byName) id.drop(`${id.pending}, so the spec finds the template by its name`)

  const placement = new Setting(template.values).get("placement")
  const [groupId, groupName] = [placement.get("group_id"), placement.get("group_name")]
  const group = referent(groupId.given ? groupId : groupName, template, all, ["aws_placement_group"])
  const borrowed = groupName.raw ?? group?.values["name"]
  if (group) specification.note(borrowing(group.address, group.values))
  return {
    ref: byName ? { name: knownName } : templateAsNamed(specification).ref,
    instanceType: typeof instanceType === "string" && instanceType !== "" ? instanceType : undefined,
    // Terraform owns the group and the template names it, so the fleet borrows it.
    placement:
      typeof groupId.raw === "string"
        ? { id: groupId.raw }
        : typeof borrowed === "string"
          ? { name: borrowed }
          : undefined,
    inCluster: group?.values["strategy"] === "cluster",
  }
}

function borrowing(address: string, { strategy, partition_count: count }: Readonly<Record<string, unknown>>): string {
  const partitions = strategy === "partition" && count ? `, partitions: ${show(count)}` : ""
  const owning = `placement: { strategy: ${show(strategy)}${partitions} }`
  return `the fleet borrows ${printable(address)}; to own a group like it, take it out of the template and write ${owning}`
}

export function fromPlacementGroup(group: Setting): PlacementGroupSpec {
  group.ignore(...OUTPUTS, "placement_group_id")
  const strategy =
    group.get("strategy").oneOf(["cluster", "spread", "partition"]) ?? group.get("strategy").fail("is missing")
  const partitions = group.get("partition_count").number()
  if (group.get("spread_level").word() === "host") group.get("spread_level").drop("groups spread over racks")
  const original = group.get("name").text() ?? group.get("name").fail("is missing")
  const name = toName(original)
  if (name !== original) group.get("name").note(`became ${name}, the nearest name that Fleetkit allows`)
  const labels = toLabels(group.get("tags").entries())
  return {
    name,
    strategy,
    ...(strategy === "partition" && partitions && { partitions }),
    ...(Object.keys(labels).length > 0 && { labels }),
  }
}
