import { FleetkitError } from "@fleetkit/core"
import { messageOf } from "@fleetkit/core/internal"

export const EXIT = { done: 0, failed: 1, refused: 2, shortfall: 3 } as const

/** The command line was wrong, or the user said no. Nothing has changed. */
export class Refused extends Error {
  readonly tag: "Usage" | "Declined"

  constructor(tag: Refused["tag"], message: string) {
    super(message)
    this.tag = tag
  }
}

export const usage = (message: string): Refused => new Refused("Usage", message)

const REFUSALS: ReadonlySet<string> = new Set([
  "InvalidSpec",
  "Unsupported",
  "LimitExceeded",
  "StalePlan",
  "Journal",
  "Usage",
  "Declined",
])

/** What `--json` prints for a failure. */
export interface Failure {
  readonly error: Pick<FleetkitError, "message" | "mayHaveTakenEffect"> &
    Partial<Pick<FleetkitError, "code" | "requestId" | "scope" | "problems">> & { readonly tag: string }
  readonly nodes: FleetkitError["nodes"]
}

export function toFailure(thrown: unknown): Failure {
  if (thrown instanceof FleetkitError) {
    const { tag, message, code, requestId, scope, mayHaveTakenEffect, problems, nodes } = thrown
    return { error: { tag, message, code, requestId, scope, mayHaveTakenEffect, problems }, nodes }
  }
  const refused = thrown instanceof Refused
  return {
    error: { tag: refused ? thrown.tag : "Unknown", message: messageOf(thrown), mayHaveTakenEffect: !refused },
    nodes: [],
  }
}

export const exitStatusOf = ({ error }: Failure): number =>
  REFUSALS.has(error.tag) && !error.mayHaveTakenEffect ? EXIT.refused : EXIT.failed
