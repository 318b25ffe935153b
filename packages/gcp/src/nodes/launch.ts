import { FleetkitError, type Refusal } from "@fleetkit/core"
import type { CloudEffect, LaunchRequest, LaunchResult, Pool } from "@fleetkit/core/driver"
import { distinctRefusals } from "@fleetkit/core/internal"
import * as Effect from "effect/Effect"
import type { Compute } from "../api/compute.ts"
import { alreadyExists, isNotFound } from "../api/errors.ts"
import { nameIn } from "../api/links.ts"
import type { Operation, Writes } from "../api/methods.ts"
import { afterAcceptance, awaitOperation, failureOf, readThroughLag, withOperationRetries } from "../api/operations.ts"
import { type Attempt, refusalOf, rejectionOf } from "../refusals.ts"
import { derivedTemplatePath } from "../templates/port.ts"
import { overlayFor } from "../templates/properties.ts"
import { sourceIn } from "../templates/source.ts"

/** The VMs of one launch. Explicit names make a replay collide, where a pattern would make more. */
interface Batch {
  readonly zone: string
  readonly prefix: string
  readonly names: readonly string[]
}

interface Outcome {
  readonly created: readonly string[]
  readonly errors: readonly FleetkitError[]
}

export function launch(compute: Compute, request: LaunchRequest): CloudEffect<LaunchResult> {
  return Effect.gen(function* () {
    const [pool, ...others] = request.pools
    if (!pool || others.length > 0)
      return yield* Effect.fail(new FleetkitError("Unsupported", "A launch on Google Cloud takes exactly one pool."))
    const { type, zone } = pool
    const { market, namePrefix: prefix, recipe } = request
    const names = Array.from(
      { length: Math.ceil(request.amount / pool.weight) },
      (_, index) => `${prefix}-${index + 1}`,
    )
    const { created, errors } = yield* insert(compute, request, bulkInsert(compute, request, pool, names), {
      zone,
      prefix,
      names,
    })

    const attempt = { type, zone, market, reservation: recipe.reservation?.named ? recipe.reservation.id : undefined }
    const fatal = created.length === 0 ? errors.find((error) => !refusalOf(error, attempt)) : undefined
    if (fatal) return yield* Effect.fail(fatal)
    const common = {
      type,
      zone,
      market,
      state: "pending" as const,
      ...(recipe.placement && { placement: { name: recipe.placement.name } }),
      ...(recipe.reservation && { reservation: recipe.reservation.id }),
    }
    return {
      machines: created.map((id) => ({ id, ...common })),
      refusals: created.length < names.length ? whyShort(errors, attempt, `${created.length} of ${names.length}`) : [],
    }
  })
}

function bulkInsert(
  compute: Compute,
  request: LaunchRequest,
  { type, zone }: Pool,
  names: readonly string[],
): Writes["instances.bulkInsert"] {
  const { recipe, market, labels, template, allOrNothing } = request
  return {
    zone,
    bulkInsertInstanceResourceResource: {
      count: names.length,
      minCount: allOrNothing ? names.length : 1,
      perInstanceProperties: Object.fromEntries(names.map((name) => [name, {}])),
      sourceInstanceTemplate: template ? derivedTemplatePath(compute, template) : sourceIn(recipe).template,
      instanceProperties: overlayFor({ ...recipe, type, market, labels }, "DELETE"),
    },
  }
}

function insert(
  compute: Compute,
  request: LaunchRequest,
  body: Writes["instances.bulkInsert"],
  batch: Batch,
): CloudEffect<Outcome> {
  // A template or policy made for this launch may be too new to be known.
  const made = [request.template, request.recipe.placement?.name]
  const retryOn = (error: FleetkitError): boolean =>
    isNotFound(error) && made.some((name) => name && error.message.includes(`/${name}'`))
  const attempt = (requestId: string): CloudEffect<Operation | undefined> =>
    Effect.flatMap(compute.send("instances.bulkInsert", { ...body, requestId }, retryOn), (accepted) =>
      awaitOperation(compute, accepted),
    )
  const failedOutright = (operation: Operation | undefined) =>
    operation && !createdBy(operation) ? failureOf(operation) : undefined

  return withOperationRetries(request.token, attempt, failedOutright, retryOn).pipe(
    Effect.matchEffect({
      onSuccess: (operation) =>
        afterAcceptance(operation ? outcomeOf(compute, batch, operation) : recount(compute, batch, [])),
      onFailure(error) {
        if (alreadyExists(error)) return afterAcceptance(recount(compute, batch, []))
        if (error.tag === "Throttled") return Effect.fail(error)
        if (!error.mayHaveTakenEffect) return Effect.succeed({ created: [], errors: [error] })
        // The attempt whose reply was lost may be what used up the stock or the quota.
        const isShortage = error.tag === "Capacity" || error.tag === "Quota"
        return isShortage ? afterAcceptance(recount(compute, batch, [error])) : Effect.fail(error)
      },
    }),
  )
}

/** How many VMs the operation left standing, if it says. */
function createdBy({ instancesBulkInsertOperationMetadata: metadata }: Operation): number | undefined {
  const statuses = Object.values(metadata?.perLocationStatus ?? {})
  if (statuses.length === 0) return undefined
  return statuses.reduce(
    (sum, { createdVmCount, deletedVmCount }) => sum + (createdVmCount ?? 0) - (deletedVmCount ?? 0),
    0,
  )
}

function outcomeOf(compute: Compute, batch: Batch, operation: Operation): CloudEffect<Outcome> {
  const failure = failureOf(operation)
  if (failure && alreadyExists(failure)) return recount(compute, batch, [])
  const count = createdBy(operation)
  if (failure && (count ?? 0) <= 0) return Effect.succeed({ created: [], errors: [failure] })
  if (count === batch.names.length) return Effect.succeed({ created: batch.names, errors: [] })

  return Effect.gen(function* () {
    const { created, errors } = yield* readEachInsert(compute, batch, operation)
    const all = failure ? [failure, ...errors] : errors
    return created.length === count ? { created, errors: all } : yield* recount(compute, batch, all, count)
  })
}

/** Each VM has an operation of its own, which outlives it and so gives a replay the same answer. */
function readEachInsert(
  compute: Compute,
  { zone, names }: Batch,
  { operationGroupId }: Operation,
): CloudEffect<Outcome> {
  if (!operationGroupId) return Effect.succeed({ created: [], errors: [] })
  const filter = `operationGroupId = ${JSON.stringify(operationGroupId)}`
  return Effect.map(compute.list("zoneOperations.list", { zone, filter }), (operations) => {
    const inserts = operations.filter(({ operationType, status }) => operationType === "insert" && status === "DONE")
    const succeeded = new Set(inserts.filter((each) => !failureOf(each)).map(({ targetLink }) => nameIn(targetLink)))
    return {
      created: names.filter((name) => succeeded.has(name)),
      errors: inserts.flatMap((each) => failureOf(each) ?? []),
    }
  })
}

/** Lists the VMs themselves, until as many show as are expected or the lag has passed. */
function recount(
  compute: Compute,
  batch: Batch,
  errors: readonly FleetkitError[],
  expected = batch.names.length,
): CloudEffect<Outcome> {
  const { zone, prefix, names } = batch
  const seen = new Set<string>()
  const look = Effect.map(
    compute.list("instances.list", { zone, filter: `name eq "${prefix}-[0-9]+"` }),
    (instances) => {
      for (const { name } of instances) seen.add(name ?? "")
      return names.filter((name) => seen.has(name))
    },
  )
  return Effect.map(
    readThroughLag(compute, look, ({ length }) => length >= expected),
    (created) => ({ created, errors }),
  )
}

function whyShort(errors: readonly FleetkitError[], attempt: Attempt, tally: string): Refusal[] {
  const refusals = errors.map((error) => refusalOf(error, attempt) ?? rejectionOf(error, attempt))
  if (refusals.length > 0) return distinctRefusals(refusals)
  const { type, zone, market, reservation } = attempt
  const message = `Compute Engine created ${tally} VMs in ${zone}, and gave no reason.`
  return [
    {
      kind: "capacity",
      scope: reservation ? { zone, reservation } : { type, zone, market },
      code: "SHORT_LAUNCH",
      message,
    },
  ]
}
