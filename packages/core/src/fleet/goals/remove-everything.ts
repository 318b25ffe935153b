import { startEpoch } from "../../journal/edits.ts"
import { ANY_KEY, type Recent } from "../../journal/record.ts"
import { teardown } from "../../planner/teardown.ts"
import { Phase } from "../../state/step.ts"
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
      if (wasJustRemade(state.changes, now))
        return { actions: actions.filter(({ phase }) => phase === Phase.shrink), waiting: ANOTHER_WRITER }
      const isWhole =
        progress.kept.size === 0 && view.unreachable.size === 0 && record.exists && !view.machines.some(isLive)
      return { actions, waiting, ...(isWhole && { closing: startEpoch(client.token().slice(0, 8)) }) }
    },
  }
}

/** An acquire makes again what a destroy takes from under it. Unless the destroy gives way, neither ever ends. */
function wasJustRemade(changes: readonly Recent[], now: number): boolean {
  const deleted = new Set<string>()
  return changes.some((change) => {
    if (change.kind === "gone" && change.resource !== "group") deleted.add(change.resource)
    return deleted.has(change.kind) && now - change.at < RIGHT_OF_WAY_MS
  })
}
