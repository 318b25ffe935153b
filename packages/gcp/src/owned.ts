// Making and deleting the resources that are marked in their description.
import { FleetkitError } from "@fleetkit/core"
import type { CloudEffect } from "@fleetkit/core/driver"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { type Compute, ifFound } from "./api/compute.ts"
import { alreadyExists, isInUse } from "./api/errors.ts"
import type { Writes } from "./api/methods.ts"
import { afterAcceptance, deriveToken, type Mutation, mutate, readThroughLag } from "./api/operations.ts"

interface Resource {
  readonly id?: unknown
  readonly name?: string | null
}

interface Creation<A> extends Omit<Mutation, "tookEffect"> {
  readonly read: CloudEffect<A>
  /** Whether a resource of this name is the one asked for. */
  readonly isSame: (found: A) => boolean
}

interface Removal {
  readonly token: string
  readonly id: string
  readonly read: CloudEffect<Resource>
}

/** Makes a resource, or takes the identical one that a retry or another writer made. Returns its numeric id. */
export function createOrAdopt<M extends keyof Writes, A extends Resource>(
  compute: Compute,
  method: M,
  request: Writes[M],
  { read, isSame, ...mutation }: Creation<A>,
): CloudEffect<string> {
  const adopt = Effect.gen(function* () {
    const found = yield* readThroughLag(compute, ifFound(read), (answer) => answer !== undefined)
    if (found && isSame(found)) return String(found.id)
    const message = found
      ? `${found.name} already exists, and is not the one that this fleet needs. Delete or rename it.`
      : `${method} found its name in use by a resource that has since gone. Run again.`
    return yield* Effect.fail(new FleetkitError("Conflict", message, { code: "alreadyExists" }))
  })
  const tookEffect = Effect.map(ifFound(read), (found) => found !== undefined)
  return mutate(compute, method, request, { ...mutation, tookEffect }).pipe(
    Effect.matchEffect({
      onSuccess: (operation) =>
        operation?.targetId ? Effect.succeed(String(operation.targetId)) : afterAcceptance(adopt),
      onFailure: (error) =>
        !alreadyExists(error) ? Effect.fail(error) : error.mayHaveTakenEffect ? afterAcceptance(adopt) : adopt,
    }),
  )
}

/** Deletes a resource, and waits until it is gone. Already gone is a success. */
export function remove<M extends keyof Writes>(
  compute: Compute,
  method: M,
  request: Writes[M],
  { token, read }: Omit<Removal, "id">,
): CloudEffect<void> {
  const tookEffect = Effect.map(ifFound(read), (found) => found === undefined)
  const send = (id: string) => ifFound(mutate(compute, method, request, { token: id, tookEffect }))
  // The token may have replayed an old operation, whose "in use" is no longer true.
  const sendAfresh = Effect.flatMap(Clock.currentTimeMillis, (now) => send(deriveToken(token, String(now))))
  return send(token).pipe(
    Effect.catchIf(
      (error) => isInUse(error) && error.mayHaveTakenEffect,
      () => sendAfresh,
    ),
    Effect.asVoid,
  )
}

/** For names that come back: one made again under the same name is another resource, and stays. */
export function removeIfSame<M extends keyof Writes>(
  compute: Compute,
  method: M,
  request: Writes[M],
  removal: Removal,
): CloudEffect<void> {
  const isAnother = (found: Resource | undefined): boolean => found !== undefined && String(found.id) !== removal.id
  return Effect.gen(function* () {
    // A lagging read can show the name's previous holder, or nothing at all.
    const found = yield* readThroughLag(compute, ifFound(removal.read), (answer) => !isAnother(answer))
    if (!isAnother(found)) yield* remove(compute, method, request, removal)
  })
}
