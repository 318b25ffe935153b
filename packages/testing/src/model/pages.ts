import type { Context } from "./context.ts"
import { Random } from "./random.ts"

export interface Page<T> {
  readonly items: T[]
  readonly nextToken: string | undefined
}

/** Older listings are forgotten, and their tokens expire. */
const MAX_OPEN_LISTINGS = 512

/** Cuts listings into pages, short or empty ones under faults. A listing is fixed by its first page. */
export class Pages {
  readonly #context: Context
  readonly #random: Random
  readonly #listings = new Map<string, { readonly scope: string; readonly items: readonly unknown[] }>()

  constructor(context: Context) {
    this.#context = context
    this.#random = new Random(context.seed, "pages")
  }

  /**
   * One page of at most `size` items, or `undefined` for a token that is not from a listing of this `scope`.
   * `list` runs only for the first page. A token can be used again, as a retry would.
   */
  take<T>(scope: string, token: string | undefined, size: number, list: () => readonly T[]): Page<T> | undefined {
    const cursor = token ? /^(\w+)-(\d+)(e?)$/.exec(token) : undefined
    const [, id = this.#random.hex(16), offset = "0", afterEmpty] = cursor ?? []
    const listing = token ? this.#listings.get(id) : { scope, items: list() }
    if (listing?.scope !== scope) return undefined

    const start = Number(offset)
    const empty = !afterEmpty && this.#random.chance(this.#context.conditions.faults.emptyPageRate)
    const end = empty ? start : start + this.#length(Math.min(size, listing.items.length - start))
    const more = empty || end < listing.items.length
    if (more) this.#keep(id, listing)
    return {
      items: listing.items.slice(start, end) as T[],
      nextToken: more ? `${id}-${end}${empty ? "e" : ""}` : undefined,
    }
  }

  #length(full: number): number {
    const short = full > 1 && this.#random.chance(this.#context.conditions.faults.shortPageRate)
    return short ? 1 + this.#random.below(full - 1) : full
  }

  #keep(id: string, listing: { readonly scope: string; readonly items: readonly unknown[] }): void {
    this.#listings.delete(id)
    this.#listings.set(id, listing)
    const [oldest] = this.#listings.keys()
    if (oldest !== undefined && this.#listings.size > MAX_OPEN_LISTINGS) this.#listings.delete(oldest)
  }
}
