import { countKeys, lineAt, MAX_DEPTH, tooDeep, Unreadable } from "./limits.ts"
import { show } from "./values.ts"

/** `JSON.parse`, but a repeated key is an error, and every error has its line. */
export function parseJson(text: string): unknown {
  let value: unknown
  try {
    value = JSON.parse(text)
  } catch {
    throw findFault(text) ?? new Unreadable("this is not valid JSON")
  }
  // Every key ends in `":`. If the text has no more of those than the value has keys, none was overwritten.
  const fault = countKeys(value) === countMatches(text, /"\s*:/gu) ? undefined : findFault(text)
  if (fault) throw fault
  return value
}

function countMatches(text: string, pattern: RegExp): number {
  let count = 0
  while (pattern.test(text)) count++
  return count
}

type Wanted = "value" | "key" | "colon" | "comma" | "end"

const TOKEN = /[ \t\n]*([{}[\]:,"]|[^ \t\n{}[\]:,"]+)/uy
const LITERAL = /^(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?)$/u

/** The slow path: follows the grammar to the first thing that is wrong. */
function findFault(text: string): Unreadable | undefined {
  const open: (Set<string> | "list")[] = []
  let wanted: Wanted = "value"
  let previous = ""
  for (const { token, at } of tokens(text)) {
    const fault = (reason: string) => new Unreadable(reason, lineAt(text, at))
    const inside = open.at(-1)
    const closer = inside === "list" ? "]" : "}"
    const string = token.startsWith('"') ? unquote(token) : undefined
    if (token.startsWith('"') && string === undefined) return fault(badString(token, at + token.length >= text.length))
    if (inside && token === closer && previous === ",") return fault(`JSON allows no comma before "${closer}"`)
    if (inside && token === closer && (wanted === "comma" || previous === "{" || previous === "[")) {
      open.pop()
      wanted = open.length > 0 ? "comma" : "end"
    } else if (wanted === "value" && (token === "{" || token === "[")) {
      if (open.push(token === "{" ? new Set() : "list") > MAX_DEPTH) return tooDeep(lineAt(text, at))
      wanted = token === "{" ? "key" : "value"
    } else if (wanted === "value" && (string !== undefined || LITERAL.test(token))) {
      wanted = inside ? "comma" : "end"
    } else if (wanted === "key" && string !== undefined && inside instanceof Set) {
      if (inside.has(string)) return fault(`the key ${show(string)} appears twice`)
      inside.add(string)
      wanted = "colon"
    } else if (wanted === "colon" && token === ":") wanted = "value"
    else if (wanted === "comma" && token === ",") wanted = inside === "list" ? "value" : "key"
    else return fault(unexpected(string ?? token, wanted, closer))
    previous = token
  }
  if (wanted === "end") return undefined
  return new Unreadable(
    "the JSON ends before it is complete; the file may be cut short",
    lineAt(text, text.trimEnd().length),
  )
}

function* tokens(text: string): Generator<{ token: string; at: number }> {
  for (let end = 0; ;) {
    TOKEN.lastIndex = end
    const first = TOKEN.exec(text)?.[1]
    if (first === undefined) return
    end = TOKEN.lastIndex
    const at = end - first.length
    if (first === '"') {
      while (end < text.length && text[end] !== '"' && text[end] !== "\n") end += text[end] === "\\" ? 2 : 1
      end++
    }
    yield { token: text.slice(at, end), at }
  }
}

function unquote(token: string): string | undefined {
  try {
    return JSON.parse(token) as string
  } catch {
    return undefined
  }
}

function badString(token: string, atEnd: boolean): string {
  if (token.length > 1 && token.endsWith('"')) return "a string holds a tab, a control character or a bad \\ escape"
  return atEnd ? "the JSON ends inside a string; the file may be cut short" : "a string has no closing quote"
}

function unexpected(token: string, wanted: Wanted, closer: string): string {
  if (/^(?:\/[/*]|#)/u.test(token)) return "JSON allows no comments; remove them, or write the file as YAML"
  if (/^['‘’“”]/u.test(token)) return `JSON needs straight double quotes, but found ${show(token)}`
  if (wanted === "end" && /^[{[]$/u.test(token)) return "a second document starts here; a file holds only one"
  const words = { value: "a value", key: "a key in quotes", colon: '":"', comma: `"," or "${closer}"`, end: "the end" }
  return `this is not valid JSON: expected ${words[wanted]}, but found ${show(token)}`
}
