/** How to sample a piece of work. */
export interface Sampling {
  /** Batches to take the median of. */
  readonly samples?: number
  /** Runs are repeated until a batch lasts about this long, so that short work is not lost in the clock's grain. */
  readonly batchMs?: number
  /** Time spent first, unmeasured, so that the compiler has seen the work. It always runs at least once. */
  readonly warmUpMs?: number
}

/** A result and the milliseconds that it took. */
export interface Timed<A> {
  readonly value: A
  readonly ms: number
}

/** This process's CPU time, which other processes disturb far less than they do the wall clock. */
export function cpuNow(): number {
  const { user, system } = process.cpuUsage()
  return (user + system) / 1000
}

/** The middle value, or the mean of the middle two. */
export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b)
  return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2
}

/** The fair average of ratios. */
export function geometricMean(values: readonly number[]): number {
  return Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length)
}

/** The CPU time of one cold run. */
export function timeOnce<A>(work: () => A): Timed<A> {
  const start = cpuNow()
  const value = work()
  return { value, ms: cpuNow() - start }
}

/** The median CPU time of one run, after a warm-up. */
export function time<A>(work: () => A, { samples = 5, batchMs = 10, warmUpMs = 50 }: Sampling = {}): Timed<A> {
  const start = cpuNow()
  let value = work()
  let warmUps = 1
  for (; cpuNow() - start < warmUpMs; warmUps++) value = work()
  const runs = Math.max(1, Math.round((batchMs * warmUps) / Math.max(cpuNow() - start, 0.001)))
  const batch = (): void => {
    for (let run = 0; run < runs; run++) value = work()
  }
  const ms = median(Array.from({ length: samples }, () => timeOnce(batch).ms / runs))
  return { value, ms }
}

/**
 * The CPU time of one run of each side. They take turns in batches of `runs`, so that both meet the same load on the
 * machine, and the round with the median ratio counts. Two more rounds go first, to warm up.
 */
export async function timeInTurn(
  ours: () => unknown,
  peer: () => unknown,
  { rounds, runs = 1 }: { readonly rounds: number; readonly runs?: number },
): Promise<{ readonly ours: number; readonly peer: number }> {
  const batch = async (work: () => unknown): Promise<number> => {
    const start = cpuNow()
    for (let run = 0; run < runs; run++) await work()
    return (cpuNow() - start) / runs
  }
  const pairs = []
  while (pairs.length < rounds + 2) pairs.push({ ours: await batch(ours), peer: await batch(peer) })
  return pairs.slice(2).sort((a, b) => a.ours / a.peer - b.ours / b.peer)[rounds >> 1]!
}
