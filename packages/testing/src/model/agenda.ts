export interface Appointment {
  readonly at: number
  readonly run: () => void
}

/** Things to do, earliest first; those due at one moment keep the order in which they were added. */
export class Agenda {
  readonly #entries: Appointment[] = []

  get nextAt(): number | undefined {
    return this.#entries[0]?.at
  }

  add(at: number, run: () => void): Appointment {
    const entry = { at, run }
    this.#entries.splice(this.#countDue(at), 0, entry)
    return entry
  }

  cancel(entry: Appointment): void {
    const index = this.#entries.indexOf(entry)
    if (index >= 0) this.#entries.splice(index, 1)
  }

  /** Runs and removes everything that is due by `time`. */
  runDue(time: number): void {
    for (const entry of this.#entries.splice(0, this.#countDue(time))) entry.run()
  }

  #countDue(time: number): number {
    let [low, high] = [0, this.#entries.length]
    while (low < high) {
      const middle = (low + high) >>> 1
      if ((this.#entries[middle]?.at ?? Infinity) <= time) low = middle + 1
      else high = middle
    }
    return low
  }
}
