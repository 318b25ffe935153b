import type { Labels } from "@fleetkit/core"
import { AwsError, invalidValue } from "./errors.ts"
import type { Params } from "./params.ts"

type Field = string | number | boolean | undefined | readonly string[]

/** The filters of one action: each name, and how to read it from an item. */
export type FilterTable<T> = Readonly<Record<string, (item: T) => Field>>

const MAX_VALUES = 200
const ANY_RUN = Symbol("*")
const ANY_ONE = Symbol("?")

/** `*` and `?` are wildcards, unless a backslash comes first. */
function wildcard(pattern: string): (text: string) => boolean {
  if (!/[*?\\]/.test(pattern)) return (text) => text === pattern
  const steps = (pattern.match(/\\.|./gsu) ?? []).map((step) => {
    if (step === "*") return ANY_RUN
    return step === "?" ? ANY_ONE : step.replace(/^\\(?=.)/s, "")
  })
  return (text) => {
    const chars = Array.from(text)
    // reached[n] says whether the steps so far can match the first n characters.
    let reached = [true, ...chars.map(() => false)]
    for (const step of steps) {
      const before = reached
      const first = before.indexOf(true)
      if (first < 0) return false
      reached = before.map((_, n) =>
        step === ANY_RUN ? n >= first : before[n - 1] === true && (step === ANY_ONE || step === chars[n - 1]),
      )
    }
    return reached[chars.length] === true
  }
}

function reader<T>(name: string, table: FilterTable<T>, tagsOf?: (item: T) => Labels): (item: T) => Field {
  const field = Object.hasOwn(table, name) ? table[name] : undefined
  if (field) return field
  if (tagsOf && name === "tag-key") return (item) => Object.keys(tagsOf(item))
  if (tagsOf && name === "tag-value") return (item) => Object.values(tagsOf(item))
  if (!tagsOf || !name.startsWith("tag:")) throw invalidValue(`The filter '${name}' is invalid`)
  const key = name.slice("tag:".length)
  return (item) => (Object.hasOwn(tagsOf(item), key) ? tagsOf(item)[key] : undefined)
}

/** A request's filters as one test. Filters are ANDed, and their values ORed. Tag filters need `tagsOf`. */
export function matcher<T>(params: Params, table: FilterTable<T>, tagsOf?: (item: T) => Labels): (item: T) => boolean {
  const filters = [...params.children("Filter"), ...params.children("Filters")].map((filter) => ({
    read: reader(filter.required("Name"), table, tagsOf),
    patterns: [...filter.texts("Value"), ...filter.texts("Values")].map(wildcard),
  }))
  if (filters.reduce((sum, { patterns }) => sum + patterns.length, 0) > MAX_VALUES) {
    throw new AwsError(
      "FilterLimitExceeded",
      `The maximum number of filter values specified on a single call is ${MAX_VALUES}`,
    )
  }
  return (item) =>
    filters.every(({ read, patterns }) =>
      [read(item) ?? []].flat().some((value) => patterns.some((matches) => matches(String(value)))),
    )
}

/** The items that a request names, or `all()` when it names none. One unknown name fails the whole call. */
export function named<T>(names: readonly string[], find: (name: string) => T, all: () => readonly T[]): readonly T[] {
  return names.length > 0 ? [...new Set(names)].map(find) : all()
}

/** For `store.read(id) ?? notFound(…)`. */
export function notFound(code: string, what: string, id: string): never {
  throw new AwsError(code, `The ${what} '${id}' does not exist`)
}
