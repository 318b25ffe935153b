/** Letter case, letter width and separators never tell two keywords apart. */
export const fold = (word: string): string =>
  word
    .normalize("NFKC")
    .toLowerCase()
    .replaceAll(/[-_\s]/gu, "")

/** The candidate that `word` is most likely a slip for, if any is close enough to suggest. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  const typed = fold(word)
  let best: string | undefined
  let bestDistance = Math.min(3, Math.max(1, Math.floor(typed.length / 3))) + 1
  let completion: string | undefined
  for (const candidate of candidates) {
    const known = fold(candidate)
    if (typed.length >= 3 && known.startsWith(typed)) completion ??= candidate
    if (Math.abs(known.length - typed.length) >= bestDistance) continue
    const distance = editDistance(typed, known)
    if (distance < bestDistance) [best, bestDistance] = [candidate, distance]
  }
  return best ?? completion
}

/** Insertions, deletions, substitutions and swaps of neighbours, at one each. */
function editDistance(a: string, b: string): number {
  let twoBack: number[] = []
  let previous = Array.from({ length: b.length + 1 }, (_, j) => j)
  for (let i = 1; i <= a.length; i++) {
    const row = [i]
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? twoBack[j - 2]! + 1 : Infinity
      const replaced = previous[j - 1]! + (a[i - 1] === b[j - 1] ? 0 : 1)
      row.push(Math.min(previous[j]! + 1, row[j - 1]! + 1, replaced, swapped))
    }
    twoBack = previous
    previous = row
  }
  return previous[b.length]!
}
