import type { Problem } from "@fleetkit/core"

/** What a look-up found. Problems are values, so that a spec's are all reported at once. */
export interface Finding<A> {
  readonly found: A
  readonly problems?: readonly Problem[]
  readonly warnings?: readonly string[]
}
