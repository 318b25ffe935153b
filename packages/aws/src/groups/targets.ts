import type { FleetData, TargetCapacitySpecificationRequest } from "@aws-sdk/client-ec2"
import type { Market } from "@fleetkit/core"
import type { Targets } from "@fleetkit/core/driver"
import { MARKETS } from "@fleetkit/core/internal"

/** Looser than the planner's own tolerance, because these sums are EC2's. */
const TOLERANCE = 1e-6

export function targetCapacity(targets: Targets): TargetCapacitySpecificationRequest {
  return {
    TotalTargetCapacity: targets["on-demand"] + targets.spot,
    OnDemandTargetCapacity: targets["on-demand"],
    SpotTargetCapacity: targets.spot,
  }
}

/** EC2 may echo the total as the default market's target, so that one is read as whatever the other leaves. */
export function targetsOf({ TargetCapacitySpecification: capacity = {} }: FleetData): Targets {
  const { TotalTargetCapacity: total = 0, OnDemandTargetCapacity = 0, SpotTargetCapacity = 0 } = capacity
  return capacity.DefaultTargetCapacityType === "spot"
    ? { "on-demand": OnDemandTargetCapacity, spot: total - OnDemandTargetCapacity }
    : { "on-demand": total - SpotTargetCapacity, spot: SpotTargetCapacity }
}

export function fulfilledOf({ FulfilledCapacity = 0, FulfilledOnDemandCapacity = 0 }: FleetData): Targets {
  return { "on-demand": FulfilledOnDemandCapacity, spot: Math.max(0, FulfilledCapacity - FulfilledOnDemandCapacity) }
}

/** The markets that hold less than their target. Sums of fractional weights are not exact. */
export function shortMarkets(fleet: FleetData): Market[] {
  const [targets, fulfilled] = [targetsOf(fleet), fulfilledOf(fleet)]
  const lacks = (market: Market): number => targets[market] - fulfilled[market]
  // A fleet that has its total and reports no trouble wants nothing more, however it counts its markets.
  const striving = fleet.ActivityStatus === "pending_fulfillment" || fleet.ActivityStatus === "error"
  if (!striving && lacks("on-demand") + lacks("spot") <= TOLERANCE) return []
  return MARKETS.filter((market) => lacks(market) > TOLERANCE)
}

export function sameTargets(a: Targets, b: Targets): boolean {
  return MARKETS.every((market) => a[market] === b[market])
}
