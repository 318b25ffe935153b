/** What a store needs from the world. */
export interface StoreContext {
  now(): number
  /** The longest that a read may lag, in milliseconds. */
  lag(): number
  /** The share of the lag that one read suffers, from 0 to 1. */
  lagShare(): number
  changed(): void
}

interface Version<T> {
  readonly at: number
  readonly lag: number
  readonly value: T | undefined
}

/**
 * Immutable records by id, with their recent history. `get` and `values` give the truth, for writes and controllers.
 * `read` and `list` give what a client sees, which lags; so does a removal.
 */
export class Store<T extends { readonly id: string }> {
  readonly #context: StoreContext
  readonly #current = new Map<string, T>()
  readonly #history = new Map<string, Version<T>[]>()

  constructor(context: StoreContext) {
    this.#context = context
  }

  get size(): number {
    return this.#current.size
  }

  get(id: string): T | undefined {
    return this.#current.get(id)
  }

  values(): T[] {
    return [...this.#current.values()]
  }

  /** Adds or replaces a record. A `settled` one has always been there, so it is visible at once. */
  put(value: T, settled = false): T {
    this.#current.set(value.id, value)
    this.#record(value.id, value, settled)
    return value
  }

  update(id: string, change: Partial<T>): T {
    const value = this.get(id)
    if (!value) throw new Error(`The simulator has no record ${id} to update.`)
    return this.put({ ...value, ...change })
  }

  remove(id: string): void {
    if (this.#current.delete(id)) this.#record(id, undefined, false)
  }

  /** Removes a record and its history, so that no read can show it. */
  erase(id: string): void {
    this.#current.delete(id)
    this.#history.delete(id)
  }

  read(id: string): T | undefined {
    const versions = this.#history.get(id) ?? []
    const newest = versions.at(-1)
    if (!newest || this.#isVisible(newest, 1)) return newest?.value
    const share = this.#context.lagShare()
    return versions.findLast((version) => this.#isVisible(version, share))?.value
  }

  list(): T[] {
    const visible: T[] = []
    for (const id of this.#history.keys()) {
      const value = this.read(id)
      if (value) visible.push(value)
    }
    return visible
  }

  #isVisible({ at, lag }: Version<T>, share: number): boolean {
    return at + Math.min(lag, this.#context.lag()) * share <= this.#context.now()
  }

  #record(id: string, value: T | undefined, settled: boolean): void {
    const version = { at: this.#context.now(), lag: settled ? 0 : this.#context.lag(), value }
    const versions = [...(this.#history.get(id) ?? []), version]
    const oldestReadable = versions.findLastIndex((each) => this.#isVisible(each, 1))
    this.#history.set(id, versions.slice(Math.max(0, oldestReadable)))
    this.#context.changed()
  }
}
