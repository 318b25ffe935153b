import { type GceError, invalid } from "./errors.ts"

type Predicate = (item: unknown) => boolean

const TOKEN = /"(?:[^"\\]|\\.)*"|'[^']*'|!=|<=|>=|[()=:<>]|[^\s()=:<>!"']+|\S/g
const FIELD = /^[A-Za-z][\w.-]*$/
const REGEX_FORM = /^\(?\s*[\w.-]+\s+(?:eq|ne)\s/
const REGEX_TERM = /^([\w.-]+)\s+(eq|ne)\s+("(?:[^"\\]|\\.)*"|'[^']*'|[^"']+)$/
const MAX_DEPTH = 64

const refuse = (filter: string): GceError => invalid("filter", filter, "Invalid list filter expression.")

const unquote = (text: string): string => (/^["']/.test(text) ? text.slice(1, -1) : text)

const valuesAt = (item: unknown, [key, ...rest]: ReadonlyArray<string>): Array<string> => {
  if (Array.isArray(item)) return item.flatMap((each) => valuesAt(each, key === undefined ? [] : [key, ...rest]))
  if (item === undefined || item === null) return []
  if (key === undefined) return [typeof item === "string" ? item : JSON.stringify(item)]
  return typeof item === "object" && Object.hasOwn(item, key) ? valuesAt(Reflect.get(item, key), rest) : []
}

const order = (a: string, b: string): number => {
  if (!Number.isNaN(Number(a) - Number(b))) return Number(a) - Number(b)
  return Date.parse(a) - Date.parse(b)
}

const comparison = (field: string, operator: string, literal: string): Predicate | undefined => {
  const wanted = unquote(literal).replaceAll(/\\(.)/g, "$1")
  const some = (test: (value: string) => boolean) => (item: unknown) => valuesAt(item, field.split(".")).some(test)
  const equal = some((value) => value === wanted)
  const byOperator: Record<string, Predicate> = {
    "=": equal,
    "!=": (item) => !equal(item),
    ":": literal === "*" ? some(() => true) : equal,
    "<": some((value) => order(value, wanted) < 0),
    "<=": some((value) => order(value, wanted) <= 0),
    ">": some((value) => order(value, wanted) > 0),
    ">=": some((value) => order(value, wanted) >= 0),
  }
  return Object.hasOwn(byOperator, operator) ? byOperator[operator] : undefined
}

/** `a = "x" AND (b:* OR c != y)`. As in all Google filters, OR binds tighter than AND, and AND may be left out. */
const parseComparisons = (filter: string): Predicate => {
  const tokens = (filter.match(TOKEN) ?? []).toReversed()
  const accept = (token: string): boolean => tokens.at(-1) === token && tokens.pop() !== undefined

  const term = (depth: number): Predicate => {
    if (depth < MAX_DEPTH && accept("(")) {
      const inner = all(depth + 1)
      if (!accept(")")) throw refuse(filter)
      return inner
    }
    const [field = "", operator = "", literal = ")"] = [tokens.pop(), tokens.pop(), tokens.pop()]
    const predicate = comparison(field, operator, literal)
    if (!predicate || !FIELD.test(field) || /^[()=:<>!"']$/.test(literal)) throw refuse(filter)
    return predicate
  }
  const any = (depth: number): Predicate => {
    const terms = [term(depth)]
    while (accept("OR")) terms.push(term(depth))
    return (item) => terms.some((test) => test(item))
  }
  const all = (depth: number): Predicate => {
    const terms = [any(depth)]
    while (accept("AND") || (tokens.length > 0 && tokens.at(-1) !== ")")) terms.push(any(depth))
    return (item) => terms.every((test) => test(item))
  }

  const predicate = all(0)
  if (tokens.length > 0) throw refuse(filter)
  return predicate
}

const wholeValue = (pattern: string, filter: string): RegExp => {
  // RE2 has neither look-around nor back-references.
  if (/\(\?<?[=!]|\\[1-9]/.test(pattern)) throw refuse(filter)
  try {
    return new RegExp(`^(?:${pattern})$`)
  } catch {
    throw refuse(filter)
  }
}

/** `name eq "re"`, or several such terms, each in brackets. */
const parsePatterns = (filter: string): Predicate => {
  const parts = filter.startsWith("(")
    ? filter.slice(1, -1).split(/\)\s*(?:AND\s*)?\((?=\s*[\w.-]+\s*(?:eq\s|ne\s|!?=|:))/)
    : [filter]
  const terms = parts.map((part): Predicate => {
    const [, field, operator, literal] = REGEX_TERM.exec(part.trim()) ?? []
    if (!field || !literal || /\s(?:AND|OR)\s/.test(literal)) throw refuse(filter)
    const pattern = wholeValue(unquote(literal), filter)
    return (item) => valuesAt(item, field.split(".")).some((value) => pattern.test(value)) === (operator === "eq")
  })
  return (item) => terms.every((test) => test(item))
}

/** Compiles a list filter, in either of Google's two grammars. They cannot be mixed. */
export const parseFilter = (text: string | null): Predicate => {
  const filter = text?.trim() ?? ""
  if (filter === "") return () => true
  return REGEX_FORM.test(filter) ? parsePatterns(filter) : parseComparisons(filter)
}
