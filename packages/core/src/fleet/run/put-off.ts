import * as Effect from "effect/Effect"
import { sum } from "../../base/numbers.ts"
import { plural } from "../../base/words.ts"
import type { Client } from "../../client/client.ts"
import type { CloudEffect } from "../../runtime/cloud-effect.ts"
import { Mark } from "../../state/marks.ts"
import type { Step } from "../../state/step.ts"
import type { FleetState } from "./fleet-state.ts"

const TEMPLATE_TRIES = 4
/** The longest that tidying holds a run up while machines shut down. */
const TEMPLATE_WAIT_MS = 180_000
/** Every launch into a full placement group is refused alike. */
const ROOM = "(room)"

/** A deletion costs nothing to try. A launch uses up the account's allowance, and leaves a record in the cloud. */
const PAUSES_MS = { deletion: { least: 100, most: 5000 }, launch: { least: 5000, most: 30_000 } }

interface Refused {
  readonly step: Step
  readonly since: number
  readonly tries: number
  /** The listing that it was last tried on. */
  readonly listedAt: number
  /** The fewest machines that were seen shutting down at any try. */
  readonly ending: number
  readonly retryAt: number
  isReviewed: boolean
}

function subjectOf(step: Step): string | undefined {
  if (step.kind === "launch") return ROOM
  if (step.kind === "remove-template") return step.template.id
  return step.kind === "remove-placement" ? step.group.id : undefined
}

/**
 * Steps that the cloud refuses until some of the fleet's machines have ended: deleting a template or a placement group
 * that they use, and launching into a placement group that they still fill.
 */
export class PutOff {
  readonly #client: Client
  readonly #state: FleetState
  readonly #refused = new Map<string | undefined, Refused>()
  readonly #givenUp = new Map<string | undefined, string>()

  constructor(client: Client, state: FleetState) {
    this.#client = client
    this.#state = state
  }

  /** Why each deletion that was given up stays undone. */
  get leftBehind(): string[] {
    return [...this.#givenUp.values()]
  }

  isGivenUp(step: Step): boolean {
    return this.#givenUp.has(subjectOf(step))
  }

  /** A step is sent again when a listing shows more machines gone, or it has waited as long again as it has so far. */
  mustWait(step: Step, now: number): boolean {
    const refused = this.#refused.get(subjectOf(step))
    if (!refused) return false
    return refused.listedAt === this.#state.listedAt || (now < refused.retryAt && this.#ending() >= refused.ending)
  }

  add(step: Step, now: number): void {
    const { since = now, tries = 0, ending = Infinity } = this.#refused.get(subjectOf(step)) ?? {}
    const { least, most } = PAUSES_MS[step.kind === "launch" ? "launch" : "deletion"]
    this.#refused.set(subjectOf(step), {
      step,
      since,
      tries: tries + 1,
      listedAt: this.#state.listedAt,
      ending: Math.min(ending, this.#ending()),
      retryAt: now + Math.min(most, Math.max(least, now - since)),
      isReviewed: step.kind === "launch",
    })
  }

  done(step: Step): void {
    this.#refused.delete(subjectOf(step))
  }

  giveUp(step: Step, reason: string): void {
    this.#givenUp.set(subjectOf(step), reason)
  }

  get needsReview(): boolean {
    return [...this.#refused.values()].some(({ isReviewed }) => !isReviewed)
  }

  /** Gives up on deletions that waiting will not help, or not well before `giveUpAt`. */
  review(waitsForTemplates: boolean, now: number, giveUpAt: number): CloudEffect<void> {
    return Effect.gen({ self: this }, function* () {
      const [client, state] = [this.#client, this.#state]
      for (const refused of this.#refused.values()) {
        const { step, since, tries, isReviewed } = refused
        if (isReviewed) continue
        refused.isReviewed = true
        if (step.kind === "remove-template" && !waitsForTemplates && tries >= TEMPLATE_TRIES) {
          const { name } = step.template
          const hasTime = now - since < Math.min(TEMPLATE_WAIT_MS, (giveUpAt - since) / 2)
          if (!hasTime || !this.#isComingFree(name))
            this.giveUp(step, `Template ${name} is still in use. A later apply will delete it.`)
        }
        if (step.kind !== "remove-placement" || !client.driver.placement) continue

        // A group that was deleted just after it grew has members that were never listed. They would look like another's.
        const mayHaveUnseen = state.changes.some((change) => change.kind === "gone" && change.resource === "group")
        if (mayHaveUnseen && now - since < client.lagWindowMs) continue
        const { length } = state.foreignAmong(yield* client.members(client.driver.placement, step.group))
        if (length > 0)
          this.giveUp(
            step,
            `Placement group ${step.group.name} stays: it holds ${plural(length, "machine")} that the fleet does not own.`,
          )
      }
    })
  }

  #isComingFree(template: string): boolean {
    return this.#state.view.machines.some(
      ({ state, labels }) => state === "terminating" && labels[Mark.template] === template,
    )
  }

  #ending(): number {
    return sum(this.#state.view.machines, ({ state }) => Number(state === "terminating"))
  }
}
