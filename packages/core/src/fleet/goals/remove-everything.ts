import { startEpoch } from "../../journal/edits.ts"
import { ANY_KEY, type Recent } from "../../journal/record.ts"
import { teardown } from "../../planner/teardown.ts"
import { type Action, Phase } from "../../state/step.ts"
import { isLive } from "../../state/view.ts"
import { ANOTHER_WRITER, type Goal } from "../run/goal.ts"
import type { Run } from "../run/run.ts"

/** Long enough for the call that has made a template or a placement group to write down the launch that needs it. */
const RIGHT_OF_WAY_MS = 10_000

/** Removes all that the fleet owns, after seeing every key's open steps through. */
export function removeEverything({ client, state, progress, options }: Run): Goal {
  return {
    wants: "nothing",
    waitsForTemplates: true,
    concerns: () => true,
    keyOf: () => ANY_KEY,
    decide({ now }) {
      if (progress.failure) return { actions: [], waiting: undefined }
      const { view, record } = state
      const { actions, waiting } = teardown(
        view,
        progress.weigh,
        new Set(progress.kept.keys()),
        options.drain !== undefined,
      )
      // An acquire makes again what a destroy takes from under it. Unless the destroy gives way, neither ever ends.
      const isRepeat = ({ phase, step }: Action): boolean =>
        phase > Phase.shrink && progress.steps.some(({ summary }) => summary === step.summary)
      if (hasJustMade(state.changes, now) && actions.some(isRepeat))
        return { actions: actions.filter(({ phase }) => phase === Phase.shrink), waiting: ANOTHER_WRITER }
      const isWhole =
        progress.kept.size === 0 && view.unreachable.size === 0 && record.exists && !view.machines.some(isLive)
      return { actions, waiting, ...(isWhole && { closing: startEpoch(client.token().slice(0, 8)) }) }
    },
  }
}

function hasJustMade(changes: readonly Recent[], now: number): boolean {
  return changes.some(({ kind, at }) => (kind === "template" || kind === "placement") && now - at < RIGHT_OF_WAY_MS)
}
