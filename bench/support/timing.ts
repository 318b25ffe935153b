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
 * The median time of asynchronous work, after one unmeasured run. For work in another process, pass
 * `() => performance.now()` as the clock.
 */
export async function timeAsync<A>(
  work: () => Promise<A>,
  { samples = 5, clock = cpuNow }: { readonly samples?: number; readonly clock?: () => number } = {},
): Promise<Timed<A>> {
  let value = await work()
  const times: number[] = []
  while (times.length < samples) {
    const start = clock()
    value = await work()
    times.push(clock() - start)
  }
  return { value, ms: median(times) }
}
