/** A seeded source of chance: the same seed gives the same run. */
export class Random {
  #state: number

  /** Streams with different names are independent, so that drawing from one never shifts another. */
  constructor(seed: number, stream: string) {
    this.#state = 0x811c9dc5
    for (const char of `${seed}/${stream}`) this.#state = Math.imul(this.#state ^ char.charCodeAt(0), 0x01000193)
  }

  /** A number in [0, 1), by the SplitMix32 mixer. */
  next(): number {
    this.#state = (this.#state + 0x9e3779b9) | 0
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x21f0aaad)
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97)
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32
  }

  /** A whole number in [0, bound). */
  below(bound: number): number {
    return Math.floor(this.next() * bound)
  }

  chance(rate: number | undefined): boolean {
    return rate !== undefined && rate > 0 && this.next() < rate
  }

  hex(length: number): string {
    return Array.from({ length }, () => this.below(16).toString(16)).join("")
  }

  uuid(): string {
    return `${this.hex(8)}-${this.hex(4)}-4${this.hex(3)}-a${this.hex(3)}-${this.hex(12)}`
  }

  shuffled<T>(items: Iterable<T>): T[] {
    const result: T[] = []
    for (const item of items) {
      const slot = this.below(result.length + 1)
      result.push(result[slot] ?? item)
      result[slot] = item
    }
    return result
  }
}
