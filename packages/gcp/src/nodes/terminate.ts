import type { FleetkitError } from "@fleetkit/core"
import type { CloudEffect, MachineRef, TerminateRequest, Termination } from "@fleetkit/core/driver"
import * as Effect from "effect/Effect"
import { type Compute, ifFound } from "../api/compute.ts"
import { isNotFound } from "../api/errors.ts"
import type { Operation } from "../api/methods.ts"
import { afterAcceptance, deriveToken, finishMutation } from "../api/operations.ts"

type Outcome = Termination["outcome"]

const AT_ONCE = { concurrency: 32 }

/** Compute Engine has no bulk delete. Every VM's request goes out before any is awaited, so that they shut down together. */
export function terminate(
  compute: Compute,
  { token, machines }: TerminateRequest,
): CloudEffect<readonly Termination[]> {
  return Effect.gen(function* () {
    const outcomes = new Map<string, Outcome>()
    const deleteAll = (refs: readonly MachineRef[], round: string): CloudEffect<void> =>
      Effect.gen(function* () {
        const waits = yield* Effect.forEach(
          refs,
          (ref) => startDeleting(compute, ref, deriveToken(token, `${ref.zone}/${ref.id}${round}`)),
          AT_ONCE,
        )
        for (const { id, outcome } of yield* Effect.all(waits, AT_ONCE)) outcomes.set(id, outcome)
      })

    yield* deleteAll(machines, "")
    const unknown = machines.filter(({ id }) => outcomes.get(id) === "gone")
    const doubtful = yield* Effect.filter(
      unknown,
      (ref) => Effect.map(onceExisted(compute, ref), (existed) => !existed),
      AT_ONCE,
    )
    if (doubtful.length > 0 && compute.readLagSeconds > 0) {
      yield* Effect.sleep(compute.readLagSeconds * 1000)
      yield* deleteAll(doubtful, "/again")
    }
    return machines.map(({ id }) => ({ id, outcome: outcomes.get(id) ?? "gone" }))
  }).pipe(machines.length > 1 ? afterAcceptance : (effect) => effect)
}

/** Sends the delete, and returns the wait for its outcome. */
function startDeleting(
  compute: Compute,
  { id, zone }: MachineRef,
  token: string,
): CloudEffect<CloudEffect<Termination>> {
  const request = { zone, instance: id }
  const tookEffect = Effect.map(ifFound(compute.get("instances.get", request)), (found) => found === undefined)
  const refused = (error: FleetkitError): CloudEffect<Termination> => {
    if (isNotFound(error)) return Effect.succeed({ id, outcome: "gone" })
    const isProtected = /deletionProtection|protected against deletion/i.test(error.message)
    return isProtected ? Effect.succeed({ id, outcome: "protected" }) : Effect.fail(error)
  }
  const finish = (accepted: Operation): CloudEffect<Termination> =>
    finishMutation(compute, "instances.delete", request, { token, tookEffect }, accepted).pipe(
      Effect.as<Termination>({ id, outcome: "terminated" }),
      Effect.catch(refused),
    )
  return compute.send("instances.delete", { ...request, requestId: token }).pipe(
    Effect.map(finish),
    Effect.catch((error) => Effect.map(refused(error), Effect.succeed)),
  )
}

/** A 404 also answers for a VM too new to be known. A lagging read of it, or a record of its end, shows that it is not that. */
function onceExisted(compute: Compute, { id, zone }: MachineRef): CloudEffect<boolean> {
  return Effect.gen(function* () {
    if (yield* ifFound(compute.get("instances.get", { zone, instance: id }))) return true
    const operations = yield* compute.list("zoneOperations.list", {
      zone,
      filter: `targetLink eq ".*/instances/${id}"`,
    })
    return operations.some(({ operationType, error }) => !error && /(?:delete|preempted)$/.test(operationType ?? ""))
  })
}
