// Translations for `fleetkit import`. They load no SDK.
import type { Importer } from "@fleetkit/core/internal"
import { fromRequest } from "./import/fleet.ts"
import { fromFleetResource, fromPlacementGroup } from "./import/terraform.ts"

export const awsImporter: Importer = {
  request: fromRequest,
  fleets: { aws_ec2_fleet: fromFleetResource },
  placementGroups: { aws_placement_group: fromPlacementGroup },
  unsupported: {
    aws_spot_fleet_request: "only EC2 Fleets are read, not Spot Fleets",
    aws_autoscaling_group: "only EC2 Fleets are read, not Auto Scaling groups",
  },
}
