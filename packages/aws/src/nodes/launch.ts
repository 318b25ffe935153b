import type { CreateFleetInstance, CreateFleetRequest, CreateFleetResult } from "@aws-sdk/client-ec2"
import type { FleetkitError } from "@fleetkit/core"
import type { CloudEffect, LaunchRequest, LaunchResult } from "@fleetkit/core/driver"
import * as Effect from "effect/Effect"
import { derivedTemplate, templateConfigs } from "../overrides.ts"
import { tagging } from "../tags.ts"
import { sourceOf } from "../templates/source.ts"
import { meaningOf } from "../transport/codes.ts"
import type { Connection } from "../transport/connection.ts"
import { patiently } from "../transport/lag.ts"
import { requires } from "../transport/service.ts"
import { failureOf, poolsMatching, refusalsOf } from "./refusals.ts"

const LARGEST_MINIMUM = 1000
const LAG_PAUSE_MS = 5000

/** One instant fleet. Its record is never used again: the tagged machines are the state. */
export function launch({ ec2, readLagSeconds }: Connection, request: LaunchRequest): CloudEffect<LaunchResult> {
  const send = ec2.send("CreateFleet", instantFleet(request), { check: requires("CreateFleet", "FleetId") })
  return Effect.matchEffect(patiently(readLagSeconds, send), {
    onSuccess: (reply) => resultOf(reply, request),
    onFailure: (error) => resultOfError(error, request),
  })
}

function instantFleet(request: LaunchRequest): CreateFleetRequest {
  const { market, amount, recipe, template } = request
  const { id, version } = sourceOf(recipe)
  const specification = template ? derivedTemplate(template) : { LaunchTemplateId: id, Version: String(version) }
  const minimum = request.allOrNothing &&
    amount <= LARGEST_MINIMUM && { SingleAvailabilityZone: true, MinTargetCapacity: amount }
  const reserved = recipe.reservation?.named === false && {
    CapacityReservationOptions: { UsageStrategy: "use-capacity-reservations-first" } as const,
  }
  return {
    Type: "instant",
    ClientToken: request.token,
    LaunchTemplateConfigs: templateConfigs(
      specification,
      request.pools,
      market === "spot" ? request.maxPrice : undefined,
    ),
    TargetCapacitySpecification: { TotalTargetCapacity: amount, DefaultTargetCapacityType: market },
    ...(market === "spot"
      ? { SpotOptions: { AllocationStrategy: request.spotStrategy ?? "price-capacity-optimized", ...minimum } }
      : { OnDemandOptions: { AllocationStrategy: "prioritized", ...minimum, ...reserved } }),
    TagSpecifications: tagging(request.labels, "fleet", "instance", "volume"),
  }
}

function resultOf(reply: CreateFleetResult, request: LaunchRequest): CloudEffect<LaunchResult> {
  const { Instances = [], Errors = [] } = reply
  const machines = Instances.flatMap((batch) => machinesOf(batch, request))
  const failure = machines.length === 0 && failureOf(Errors)
  if (failure) return Effect.fail(failure)
  const result = { machines, refusals: refusalsOf(Errors, request) }
  // Core asks again as soon as its rate allows, and each try leaves a fleet record behind.
  const tooNew = machines.length === 0 && result.refusals.some(({ code, message }) => meaningOf(code, message)?.lagging)
  return tooNew ? Effect.as(Effect.sleep(LAG_PAUSE_MS), result) : Effect.succeed(result)
}

function resultOfError(error: FleetkitError, request: LaunchRequest): CloudEffect<LaunchResult> {
  const { code = "", message } = error
  // The token's machines were launched and have all ended since, so the same pools are worth a new token.
  if (code === "IdempotentInstanceTerminated")
    return Effect.succeed({ machines: [], refusals: [{ kind: "throttled", scope: {}, code, message }] })
  if (error.mayHaveTakenEffect || !meaningOf(code, message)?.refusal) return Effect.fail(error)
  return Effect.succeed({ machines: [], refusals: refusalsOf([{ ErrorCode: code, ErrorMessage: message }], request) })
}

function machinesOf(batch: CreateFleetInstance, request: LaunchRequest): LaunchResult["machines"] {
  const echoed = batch.LaunchTemplateAndOverrides?.Overrides
  const type = batch.InstanceType ?? echoed?.InstanceType
  const zone = batch.AvailabilityZone ?? echoed?.AvailabilityZone
  const [pool] = poolsMatching(request.pools, { type, zone, subnet: batch.SubnetId ?? echoed?.SubnetId })
  const { placement, reservation } = request.recipe
  return (batch.InstanceIds ?? []).map((id) => ({
    id,
    type: type ?? pool?.type ?? "",
    zone: zone ?? pool?.zone ?? "",
    market: request.market,
    state: "pending",
    ...(placement && { placement: { ...(placement.id && { id: placement.id }), name: placement.name } }),
    ...(reservation && { reservation: reservation.id }),
  }))
}
