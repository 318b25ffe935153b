// Successors carry the names of the machines that they replace, so that any run can tell a surge from a surplus. Members
// of a group cannot be marked one by one, so there the names go on a note: a derived template that nothing launches from.
import { sha256 } from "../base/hash.ts"
import { groupBy } from "../base/lists.ts"
import { roundUp, sum } from "../base/numbers.ts"
import type { Machine } from "../driver/nodes.ts"
import type { Template } from "../driver/templates.ts"
import type { Labels } from "../model/machine.ts"
import { Mark } from "./marks.ts"
import { isWorking, type View } from "./view.ts"
import type { Weigh } from "./weights.ts"

// The marks, joined, are words of seven base-36 digits: the units that were asked for, and then a hash of each id.
const WORD = 7
const WORDS_IN_A_MARK = 9
/** As many as fit in a Google Cloud description, beside the other marks. */
const MOST_MARKS = 16
const KEYS = Array.from({ length: MOST_MARKS }, (_, index) => `${Mark.replaces}-${index + 1}`)
const [FIRST_MARK = ""] = KEYS
/** The cloud's clock dates a member, and the writer's dates the note. */
const CLOCK_ERROR_MS = 10_000

const toWord = (value: number): string => (value % 36 ** WORD).toString(36).padStart(WORD, "0")
const nameOf = (id: string): string => toWord(Number.parseInt(sha256(id).slice(0, 12), 16))

/** How many machines this many marks can name. */
export const namesIn = (marks: number = MOST_MARKS): number => Math.min(marks, MOST_MARKS) * WORDS_IN_A_MARK - 1

/** The marks for successors of these machines, which are to add up to `units`. */
export function replacesMarks(ids: readonly string[], units: number): Labels {
  const words = [toWord(roundUp(units)), ...ids.map(nameOf).sort()]
  const marks = groupBy(words.entries(), ([index]) => KEYS[Math.floor(index / WORDS_IN_A_MARK)])
  return Object.fromEntries([...marks].map(([key, part]) => [key, part.map(([, word]) => word).join("")]))
}

export const namesPredecessors = (labels: Labels): boolean => labels[FIRST_MARK] !== undefined

function textOf(labels: Labels): string {
  let text = ""
  for (const key of KEYS) {
    if (labels[key] === undefined) break
    text += labels[key]
  }
  return text
}

function read(labels: Labels): { units: number; names: string[] } {
  const [units = "", ...names] = textOf(labels).match(/.{7}/g) ?? []
  return { units: Number.parseInt(units, 36) || 1, names }
}

/** A replacement that has begun, and is not over. */
export interface Succession {
  /** The working machines that it replaces. A note may have none left. */
  readonly predecessors: readonly Machine[]
  readonly successors: readonly Machine[]
  readonly note?: Template
}

export const notedAt = ({ labels }: Template): number => Number(labels[Mark.noted]) * 1000

const known = new WeakMap<View["machines"], Map<string, Machine>>()

function workingByName({ machines }: View): Map<string, Machine> {
  const byName = known.get(machines) ?? new Map(machines.filter(isWorking).map((each) => [nameOf(each.id), each]))
  known.set(machines, byName)
  return byName
}

export function successionsIn(view: View, weigh: Weigh): Succession[] {
  return [...launched(view, weigh), ...noted(view)]
}

function noted(view: View): Succession[] {
  const notes = view.templates.filter(({ labels }) => namesPredecessors(labels))
  return notes.map((note) => {
    const predecessors = read(note.labels).names.flatMap((name) => workingByName(view).get(name) ?? [])
    const named = new Set(predecessors)
    const isSuccessor = (machine: Machine): boolean =>
      machine.group !== undefined &&
      !named.has(machine) &&
      Date.parse(machine.launchedAt ?? "") >= notedAt(note) - CLOCK_ERROR_MS
    return { note, predecessors, successors: view.machines.filter(isWorking).filter(isSuccessor) }
  })
}

/**
 * A mark stays for good, though the launch may have got only some of its machines, or lost some since. So a launch of
 * which half is left stands for half of its names, and the machines that have gone use those up first. A machine that is
 * named twice belongs to the later launch.
 */
function launched(view: View, weigh: Weigh): Succession[] {
  const marked = view.machines.filter((machine) => namesPredecessors(machine.labels) && isWorking(machine))
  const numberOf = ([first]: Machine[]): number => Number(first?.labels[Mark.record])
  const launches = [...groupBy(marked, ({ labels }) => textOf(labels)).values()]
  const claimed = new Set<string>()

  return launches
    .sort((a, b) => numberOf(b) - numberOf(a))
    .flatMap((successors) => {
      const { units, names } = read(successors[0]?.labels ?? {})
      const byName = workingByName(view)
      const places = new Map([...groupBy(successors, ({ zone }) => zone)].map(([zone, { length }]) => [zone, length]))
      const turnOf = (name: string): number => {
        const { zone } = byName.get(name) ?? {}
        if (zone === undefined) return 0
        const left = places.get(zone) ?? 0
        places.set(zone, left - 1)
        return left > 0 ? 1 : 2
      }
      const ranked = names.filter((name) => !claimed.has(name)).map((name) => ({ name, turn: turnOf(name) }))
      const count = roundUp((names.length * sum(successors, weigh)) / units)
      const own = ranked.sort((a, b) => a.turn - b.turn).slice(0, count)
      for (const { name } of own) claimed.add(name)
      const predecessors = own.flatMap(({ name }) => byName.get(name) ?? [])
      return predecessors.length > 0 ? [{ predecessors, successors }] : []
    })
}
