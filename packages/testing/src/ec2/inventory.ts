import type { Reservation, Subnet } from "../model/types.ts"
import { ACCOUNT_ID, type Action } from "./account.ts"
import { invalidValue } from "./errors.ts"
import { type FilterTable, matcher, named, notFound } from "./filters.ts"
import { describeImages } from "./images.ts"
import { placementGroupArn } from "./placement-groups.ts"
import { tagSet, tagsOf } from "./tags.ts"

const PAGE = { min: 5, max: 1000 }

const matchCriteria = ({ targeted }: Reservation): string => (targeted ? "targeted" : "open")

/** What the account has to launch into: zones, subnets, security groups, images and reservations. */
export const inventoryActions: Readonly<Record<string, Action>> = {
  DescribeImages: describeImages,

  DescribeAvailabilityZones(account, params) {
    const { region } = account
    const zoneWith =
      (keyOf: (zone: string) => string) =>
      (key: string): string => {
        const zone = region.zones.find((each) => keyOf(each) === key)
        if (!zone) throw invalidValue(`Invalid availability zone: [${key}]`)
        return zone
      }
    const zoneId = (zone: string): string => account.zoneId(zone)
    const zoneType = (zone: string): string =>
      zone.length === region.name.length + 1 ? "availability-zone" : "local-zone"
    const filters: FilterTable<string> = {
      "zone-name": String,
      "zone-id": zoneId,
      "zone-type": zoneType,
      "region-name": () => region.name,
      "opt-in-status": (zone) => (zoneType(zone) === "local-zone" ? "opted-in" : "opt-in-not-required"),
      state: () => "available",
    }
    const byIds = (): readonly string[] => named(params.texts("ZoneId"), zoneWith(zoneId), () => region.zones)
    const zones = named(params.texts("ZoneName"), zoneWith(String), byIds).filter(matcher(params, filters))
    return {
      availabilityZoneInfo: zones.map((zone) => ({
        zoneName: zone,
        zoneId: zoneId(zone),
        zoneType: zoneType(zone),
        zoneState: "available",
        regionName: region.name,
        optInStatus: filters["opt-in-status"]?.(zone),
      })),
    }
  },

  DescribeSubnets(account, params) {
    const { region } = account
    const filters: FilterTable<Subnet> = {
      "subnet-id": ({ id }) => id,
      "vpc-id": ({ network }) => network,
      "availability-zone": ({ zone }) => zone,
      "availability-zone-id": ({ zone }) => account.zoneId(zone),
      "default-for-az": ({ isDefault }) => isDefault,
      defaultForAz: ({ isDefault }) => isDefault,
      state: () => "available",
    }
    const find = (id: string): Subnet =>
      region.subnets.read(id) ?? notFound("InvalidSubnetID.NotFound", "subnet ID", id)
    const { items, nextToken } = account.page(params, PAGE, () =>
      named(params.texts("SubnetId"), find, () => region.subnets.list()).filter(matcher(params, filters, tagsOf)),
    )
    const subnetSet = items.map((subnet) => ({
      subnetId: subnet.id,
      vpcId: subnet.network,
      ownerId: ACCOUNT_ID,
      state: "available",
      availabilityZone: subnet.zone,
      availabilityZoneId: account.zoneId(subnet.zone),
      availableIpAddressCount: region.freeAddresses(subnet),
      defaultForAz: subnet.isDefault,
      tagSet: tagSet(subnet.tags),
    }))
    return { subnetSet, nextToken }
  },

  DescribeSecurityGroups(account, params) {
    const groups = [...new Set(account.region.subnets.values().map(({ network }) => network))].map((vpcId) => ({
      groupId: vpcId.replace(/^(vpc-)?/, "sg-"),
      groupName: "default",
      groupDescription: "default VPC security group",
      ownerId: ACCOUNT_ID,
      vpcId,
    }))
    type Group = (typeof groups)[number]
    const filters: FilterTable<Group> = {
      "group-id": ({ groupId }) => groupId,
      "group-name": ({ groupName }) => groupName,
      "owner-id": ({ ownerId }) => ownerId,
      "vpc-id": ({ vpcId }) => vpcId,
    }
    const find = (key: string): Group =>
      groups.find(({ groupId, groupName }) => key === groupId || key === groupName) ??
      notFound("InvalidGroup.NotFound", "security group", key)
    const { items, nextToken } = account.page(params, PAGE, () =>
      named([...params.texts("GroupId"), ...params.texts("GroupName")], find, () => groups).filter(
        matcher(params, filters, () => ({})),
      ),
    )
    return { securityGroupInfo: items, nextToken }
  },

  DescribeCapacityReservations(account, params) {
    const { region } = account
    const groupArn = ({ placementGroup = "" }: Reservation): string | undefined =>
      placementGroupArn(region.placementGroups.get(placementGroup))
    const filters: FilterTable<Reservation> = {
      "instance-type": ({ type }) => type,
      "availability-zone": ({ zone }) => zone,
      "instance-match-criteria": matchCriteria,
      "placement-group-arn": groupArn,
      "instance-platform": () => "Linux/UNIX",
      "owner-id": () => ACCOUNT_ID,
      tenancy: () => "default",
      state: () => "active",
    }
    const find = (id: string): Reservation =>
      region.reservations.read(id) ?? notFound("InvalidCapacityReservationId.NotFound", "capacity reservation", id)
    const { items, nextToken } = account.page(params, { min: 1, max: 1000 }, () =>
      named(params.texts("CapacityReservationId"), find, () => region.reservations.list()).filter(
        matcher(params, filters, tagsOf),
      ),
    )
    const capacityReservationSet = items.map((reservation) => ({
      capacityReservationId: reservation.id,
      capacityReservationArn: `arn:aws:ec2:${region.name}:${ACCOUNT_ID}:capacity-reservation/${reservation.id}`,
      ownerId: ACCOUNT_ID,
      instanceType: reservation.type,
      instancePlatform: "Linux/UNIX",
      tenancy: "default",
      availabilityZone: reservation.zone,
      availabilityZoneId: account.zoneId(reservation.zone),
      totalInstanceCount: reservation.count,
      availableInstanceCount: region.freeSlots(reservation),
      state: "active",
      reservationType: "default",
      instanceMatchCriteria: matchCriteria(reservation),
      placementGroupArn: groupArn(reservation),
      tagSet: tagSet(reservation.tags),
    }))
    return { capacityReservationSet, nextToken }
  },
}
