import type { CreateFleetError } from "@aws-sdk/client-ec2"
import type { FleetkitError, Refusal, Scope } from "@fleetkit/core"
import type { LaunchRequest, Pool } from "@fleetkit/core/driver"
import { distinctRefusals } from "@fleetkit/core/internal"
import { quotaFamily } from "../catalog/traits.ts"
import { cloudError } from "../transport/classify.ts"
import { type Meaning, meaningOf, POOL } from "../transport/codes.ts"

type Ruling = NonNullable<Meaning["refusal"]>

/** What the `Errors` of an instant fleet rule out. An entry that names no pool holds for all of them. */
export function refusalsOf(errors: readonly CreateFleetError[], request: LaunchRequest): Refusal[] {
  const refusals: Refusal[] = []
  for (const entry of withoutFillers(errors)) {
    const { ErrorCode: code = "Unknown", ErrorMessage: message = "" } = entry
    const { kind, reach } = rulingOn(entry) ?? { kind: "rejected", reach: POOL }
    const { InstanceType, AvailabilityZone, SubnetId } = entry.LaunchTemplateAndOverrides?.Overrides ?? {}
    for (const pool of poolsMatching(request.pools, { type: InstanceType, zone: AvailabilityZone, subnet: SubnetId })) {
      refusals.push({ kind, scope: scopeOf(reach, pool, request), code, message })
    }
  }
  return distinctRefusals(refusals)
}

/** The error that stops a launch that got nothing, where no entry suggests that other pools would do better. */
export function failureOf(errors: readonly CreateFleetError[]): FleetkitError | undefined {
  const entries = withoutFillers(errors)
  const [first] = entries
  if (!first || entries.some(rulingOn)) return undefined
  return cloudError("CreateFleet", first.ErrorCode ?? "Unknown", first.ErrorMessage ?? "")
}

/** The pools that agree with what a reply echoed, or all of them where `editRequest` left none that does. */
export function poolsMatching(
  pools: readonly Pool[],
  echoed: Readonly<Record<"type" | "zone" | "subnet", string | undefined>>,
): readonly Pool[] {
  const agrees = (pool: Pool, key: keyof typeof echoed): boolean =>
    !echoed[key] || !pool[key] || pool[key] === echoed[key]
  const matching = pools.filter((pool) => agrees(pool, "type") && agrees(pool, "zone") && agrees(pool, "subnet"))
  return matching.length > 0 ? matching : pools
}

function rulingOn({ ErrorCode = "", ErrorMessage = "" }: CreateFleetError): Ruling | undefined {
  const meaning = meaningOf(ErrorCode, ErrorMessage)
  if (!meaning) return undefined
  // A 200 uses up the token. Only core can write down a new one, so whatever time may cure is handed back as a throttle.
  if (meaning.tag === "Throttled" || meaning.tag === "Transient" || meaning.lagging)
    return { kind: "throttled", reach: [] }
  return meaning.refusal ?? (meaning.tag === "InvalidSpec" ? { kind: "rejected", reach: POOL } : undefined)
}

/** Drops the entries that only follow from another one, as long as there is another. */
function withoutFillers(errors: readonly CreateFleetError[]): readonly CreateFleetError[] {
  const telling = errors.filter(
    ({ ErrorCode, ErrorMessage = "" }) =>
      ErrorCode !== "UnfulfillableCapacity" || !/review errors in the response|MinTargetCapacity/i.test(ErrorMessage),
  )
  return telling.length > 0 ? telling : errors
}

function scopeOf(reach: Ruling["reach"], pool: Pool, { market, recipe }: LaunchRequest): Scope {
  const { type, zone, subnet } = pool
  const facts = { type, zone, subnet, market, family: quotaFamily(type), reservation: recipe.reservation?.id }
  // Without the subnet or reservation that a code speaks of, an empty scope would rule out the whole region.
  const known = reach.every((key) => facts[key] !== undefined) ? reach : POOL
  return Object.fromEntries(known.map((key) => [key, facts[key]]))
}
