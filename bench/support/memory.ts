import { setFlagsFromString } from "node:v8"
import { runInNewContext } from "node:vm"

setFlagsFromString("--expose-gc")
const collect = runInNewContext("gc") as () => void

function bytesInUse(): number {
  const { heapUsed, arrayBuffers } = process.memoryUsage()
  return heapUsed + arrayBuffers
}

/** The bytes that a result keeps alive. */
export function retainedBytes<A>(work: () => A): { readonly value: A; readonly bytes: number } {
  collect()
  const before = bytesInUse()
  const value = work()
  collect()
  return { value, bytes: bytesInUse() - before }
}

/** The bytes that one run allocates, garbage included. Only for work too small to cause a collection. */
export function allocatedBytes(work: () => unknown): number {
  collect()
  const before = bytesInUse()
  work()
  return bytesInUse() - before
}
