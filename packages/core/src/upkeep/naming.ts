// Puts the names of predecessors on the cloud, before or with the capacity that replaces them.
import { fingerprint } from "../base/hash.ts"
import { groupBy, unique } from "../base/lists.ts"
import { roundUp, sum } from "../base/numbers.ts"
import { plural } from "../base/words.ts"
import type { Machine } from "../driver/nodes.ts"
import type { Draft } from "../planner/assemble.ts"
import type { InventoryItem } from "../planner/inventory/inventory.ts"
import { dropTemplate } from "../planner/prerequisites.ts"
import type { ResolvedSpec } from "../planner/resolve/resolved-spec.ts"
import { fleetMarks, Mark, resourceName } from "../state/marks.ts"
import { type Action, Phase } from "../state/step.ts"
import { namesIn, notedAt, replacesMarks } from "../state/successions.ts"
import { idOf, type Situation } from "./situation.ts"

/** The most marks that a plain machine of an `apply` has besides the names. */
const OTHER_MARKS = 10

/** How many predecessors one round can name. A group's round can make several notes. */
export const mostNames = ({ groups, markRoom }: ResolvedSpec): number =>
  groups ? Infinity : namesIn(Math.max(1, markRoom - OTHER_MARKS))

/** The draft's steps for adding successors. A note comes in `notePhase`. */
export function naming(
  situation: Situation,
  items: readonly InventoryItem[],
  draft: Draft,
  notePhase: number,
): Action[] {
  const { resolved, named } = situation
  const adding = draft.next.filter(({ phase }) => phase < Phase.shrink)
  if (items.length === 0 || draft.addPlan.additions.length === 0) return adding
  if (resolved.groups) {
    const unnamed = items.map(idOf).filter((id) => !named.has(id))
    const parts = groupBy(unnamed.entries(), ([index]) => Math.floor(index / namesIn()))
    const notes = [...parts.values()].map((part) => ({
      phase: notePhase,
      step: noteOf(
        situation,
        part.map(([, id]) => id),
      ),
    }))
    return [...notes, ...adding]
  }

  const some = items.slice(0, mostNames(resolved))
  const units = Math.min(
    sum(some, ({ weight }) => weight),
    sum(draft.needs, ({ amount }) => amount),
  )
  const names = unique([...some.map(idOf), ...inheritedBy(situation, some)]).slice(0, mostNames(resolved))
  const marks = replacesMarks(names, units)
  return adding.map(({ phase, step }) => ({
    phase,
    step:
      step.kind === "launch"
        ? { ...step, request: { ...step.request, labels: { ...step.request.labels, ...marks } } }
        : step,
  }))
}

/** A successor that is itself replaced hands on its share of the names, those of its own zone first. */
function inheritedBy({ inventory, predecessors }: Situation, items: readonly InventoryItem[]): string[] {
  const [going, aside] = [new Set(items.map(idOf)), new Set(predecessors.map(idOf))]
  return inventory.successions.flatMap(({ predecessors: named, successors }) => {
    const heirless = successors.filter(({ id }) => going.has(id))
    const isNear = ({ zone }: Machine): number => Number(heirless.some((each) => each.zone === zone))
    return named
      .filter(({ id }) => aside.has(id))
      .sort((a, b) => isNear(b) - isNear(a))
      .slice(0, roundUp((named.length * heirless.length) / successors.length))
      .map(({ id }) => id)
  })
}

function noteOf({ resolved: { fleet, recipe }, now }: Situation, ids: readonly string[]): Action["step"] {
  const labels = {
    ...fleetMarks(fleet),
    ...replacesMarks(ids, ids.length),
    [Mark.revision]: recipe.labels[Mark.revision] ?? "",
    [Mark.noted]: String(Math.floor(now / 1000)),
  }
  const name = resourceName(fleet, fingerprint(labels))
  return {
    kind: "create-template",
    request: { name, labels, recipe: { source: recipe.source, labels: recipe.labels } },
    summary: `Note in template ${name} that ${plural(ids.length, "machine")} will be replaced`,
  }
}

/** Deletes the notes made before `time` whose machines have no successors, lest a later shrink take them for a surge. */
export function dropIdleNotes({ inventory, predecessors }: Situation, time: number): Action[] {
  const aside = new Set(predecessors.map(idOf))
  return inventory.successions.flatMap(({ note, predecessors: named }) =>
    note && named.length > 0 && !(notedAt(note) > time) && !named.some(({ id }) => aside.has(id))
      ? [dropTemplate(note)]
      : [],
  )
}
