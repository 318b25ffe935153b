/** Fractional weights add up with rounding noise. Amounts this close are equal. */
export const EPSILON = 1e-7

export const roundUp = (amount: number): number => Math.ceil(amount - EPSILON) + 0
export const roundDown = (amount: number): number => Math.floor(amount + EPSILON)
/** For figures that users see. */
export const tidy = (amount: number): number => Math.round(amount * 1e6) / 1e6 + 0

export function sum<A>(items: Iterable<A>, value: (item: A) => number): number {
  let total = 0
  for (const item of items) total += value(item)
  return total
}

/** The largest value, or 0. Spreading into `Math.max` overflows the stack on a large fleet. */
export function largest<A>(items: Iterable<A>, value: (item: A) => number): number {
  let most = 0
  for (const item of items) most = Math.max(most, value(item))
  return most
}

export function smallest<A>(items: Iterable<A>, value: (item: A) => number): number {
  let least = Infinity
  for (const item of items) least = Math.min(least, value(item))
  return least
}

export function groupBy<A, K>(items: Iterable<A>, keyOf: (item: A) => K): Map<K, A[]> {
  const groups = new Map<K, A[]>()
  for (const item of items) {
    const key = keyOf(item)
    const group = groups.get(key)
    if (group) group.push(item)
    else groups.set(key, [item])
  }
  return groups
}

/** `flatMap` for a few long lists, where the built-in one is many times slower. */
export function concatMap<A, B>(items: readonly A[], listOf: (item: A) => readonly B[]): B[] {
  return ([] as B[]).concat(...items.map(listOf))
}

export function unique<A>(items: Iterable<A>): A[] {
  return [...new Set(items)]
}

/** Code-point order, which is the same in every locale. */
export const byText = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0)

export const counted = (count: number, noun: string): string => `${tidy(count)} ${noun}${count === 1 ? "" : "s"}`

/** The first few of a list, and how many more there are. */
export function someOf(names: readonly string[], shown: number = 3): string {
  const rest = names.length - shown
  return names.slice(0, shown).join(", ") + (rest > 0 ? ` and ${rest} more` : "")
}
