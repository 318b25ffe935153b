/*
 * A group's operations say whether a reading of it can be behind. One that ended within the read lag means waiting,
 * but seldom for long: our request ids, which operations echo, end in the size that the write leaves, so the wait is
 * over once a reading shows that size.
 */
import { randomUUID } from "node:crypto"
import type { CloudEffect } from "@fleetkit/core/driver"
import { lagWindowMs } from "@fleetkit/core/internal"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { Compute } from "../api/compute.ts"
import type { Operation } from "../api/methods.ts"
import { awaitOperation, failureOf, readThroughLag } from "../api/operations.ts"

const SIZE_FOLLOWS = "f1ee7c"

/** A random request id that also says what size its write leaves. */
export const requestIdFor = (size: number): string =>
  randomUUID().slice(0, 24) + SIZE_FOLLOWS + size.toString(16).padStart(6, "0")

function sizeLeftBy(operation: Operation): number | undefined {
  const tail = operation.clientOperationId?.slice(24) ?? ""
  return tail.startsWith(SIZE_FOLLOWS) && !failureOf(operation) ? Number.parseInt(tail.slice(6), 16) : undefined
}

const endOf = ({ endTime }: Operation): number => Date.parse(endTime ?? "") || Infinity

/** A reading of a group that shows every write to it so far. It writes nothing. */
export function readSynced<A>(
  compute: Compute,
  { zone, instanceGroupManager }: { readonly zone: string; readonly instanceGroupManager: string },
  read: CloudEffect<A>,
  hasSize: (reading: A, size: number) => boolean,
): CloudEffect<A> {
  return Effect.gen(function* () {
    const filter = `targetLink eq ".*/instanceGroupManagers/${instanceGroupManager}"`
    const listed = yield* compute.list("zoneOperations.list", { zone, filter })
    const ended = yield* Effect.forEach(listed, (each) =>
      Effect.map(awaitOperation(compute, each), (done) => done ?? each),
    )
    const since = (yield* Clock.currentTimeMillis) - lagWindowMs(compute.readLagSeconds)
    const [last, previous] = ended.filter((each) => endOf(each) >= since).sort((a, b) => endOf(b) - endOf(a))
    if (!last) return yield* read
    const size = previous && endOf(previous) === endOf(last) ? undefined : sizeLeftBy(last)
    return yield* readThroughLag(compute, read, (reading) => size !== undefined && hasSize(reading, size))
  })
}
