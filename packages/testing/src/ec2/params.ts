import { invalidValue, missing } from "./errors.ts"

/** A query request's dotted keys as a tree: `A.1.B=x` is `{ A: [{ B: "x" }] }`. */
export type Value = string | readonly Value[] | Tree
export interface Tree {
  readonly [name: string]: Value | undefined
}

type Branch = Map<string, Branch | string>

const MAX_DEPTH = 64

export const isList = (value: unknown): value is readonly Value[] => Array.isArray(value)

export const isTree = (value: unknown): value is Tree => typeof value === "object" && value !== null && !isList(value)

function finish(node: Branch | string): Value {
  if (typeof node === "string") return node
  const entries = [...node]
  const members = node.get("member")
  if (members !== undefined) return finish(members)
  if (!entries.every(([key]) => /^\d+$/.test(key))) return finishTree(node)
  return entries.toSorted(([a], [b]) => Number(a) - Number(b)).map(([, child]) => finish(child))
}

// Keys are sorted, so that equal requests have equal JSON.
const finishTree = (node: Branch): Tree =>
  Object.fromEntries([...node].toSorted(([a], [b]) => (a < b ? -1 : 1)).map(([key, child]) => [key, finish(child)]))

export function parseQuery(body: string): Tree {
  const root: Branch = new Map()
  for (const [key, value] of new URLSearchParams(body)) {
    const path = key.split(".", MAX_DEPTH)
    const leaf = path.pop() ?? ""
    let node = root
    for (const step of path) {
      const child = node.get(step)
      const branch: Branch = child instanceof Map ? child : new Map()
      node.set(step, branch)
      node = branch
    }
    node.set(leaf, value)
  }
  return finishTree(root)
}

/** Typed access to a request, which refuses a bad value as EC2 does. The SDK checks nothing. */
export class Params {
  readonly tree: Tree
  readonly #prefix: string

  constructor(tree: Tree, prefix = "") {
    this.tree = tree
    this.#prefix = prefix
  }

  has(name: string): boolean {
    return this.tree[name] !== undefined
  }

  /** For `params.int("Count") ?? params.missing("Count")`. */
  missing(name: string): never {
    throw missing(this.#prefix + name)
  }

  text(name: string): string | undefined {
    const value = this.tree[name]
    return value === undefined || typeof value === "string" ? value : this.#refuse(name)
  }

  required(name: string): string {
    return this.text(name) || this.missing(name)
  }

  number(name: string, min = 0, max = Infinity): number | undefined {
    const text = this.text(name)
    if (text === undefined) return undefined
    const value = text.trim() === "" ? NaN : Number(text)
    return Number.isFinite(value) && value >= min && value <= max ? value : this.#refuse(name)
  }

  int(name: string, min = 0, max = 2 ** 31 - 1): number | undefined {
    const value = this.number(name, min, max)
    return value === undefined || Number.isInteger(value) ? value : this.#refuse(name)
  }

  flag(name: string): boolean | undefined {
    const value = this.choice(name, ["true", "false"])
    return value && value === "true"
  }

  time(name: string): number | undefined {
    const text = this.text(name)
    if (text === undefined) return undefined
    return Number.isNaN(Date.parse(text)) ? this.#refuse(name) : Date.parse(text)
  }

  choice<const T extends string>(name: string, choices: readonly T[]): T | undefined {
    const text = this.text(name)
    return text === undefined ? undefined : (choices.find((choice) => choice === text) ?? this.#refuse(name))
  }

  /** A nested structure; an empty one when it is absent. */
  child(name: string): Params {
    const value = this.tree[name] ?? {}
    return isTree(value) ? new Params(value, `${this.#prefix}${name}.`) : this.#refuse(name)
  }

  children(name: string): Params[] {
    return this.#list(name).map((item, index) =>
      isTree(item) ? new Params(item, `${this.#prefix}${name}.${index + 1}.`) : this.#refuse(name),
    )
  }

  texts(name: string): string[] {
    return this.#list(name).map((item) => (typeof item === "string" ? item : this.#refuse(name)))
  }

  #list(name: string): readonly Value[] {
    const value = this.tree[name] || []
    return isList(value) ? value : this.#refuse(name)
  }

  #refuse(name: string): never {
    const value = this.tree[name]
    const shown = typeof value === "string" ? value : JSON.stringify(value)
    throw invalidValue(`Value (${shown}) for parameter ${this.#prefix}${name} is invalid.`)
  }
}
