/** A repeatable stream of numbers between 0 and 1, from the Park-Miller generator. The seed is a positive integer. */
export function seededRandom(seed: number): () => number {
  let state = seed
  const next = (): number => (state = (state * 48271) % 0x7fffffff) / 0x7fffffff
  next() // The first number from a small seed is always near zero.
  return next
}

/** The items in a repeatable random order. */
export function shuffled<A>(items: readonly A[], seed: number): A[] {
  const random = seededRandom(seed)
  return items
    .map((item) => ({ item, key: random() }))
    .sort((a, b) => a.key - b.key)
    .map(({ item }) => item)
}
