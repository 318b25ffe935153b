export interface Job {
  readonly id: string
  /** Counts from 1. Only `retry` raises it: a job that is delivered again keeps its number. */
  readonly attempt: number
}

/** What a worker needs from your queue. A job that is neither finished nor retried must be delivered again. */
export interface Queue {
  /** The next job, or undefined if the worker should stop. */
  receive(): Promise<Job | undefined>
  finish(job: Job): Promise<void>
  /** Queues the job's next attempt. A real queue should delay it, and give up after a few. */
  retry(job: Job): Promise<void>
  /** Gives the job back unchanged. On SQS, for example, let its visibility timeout run out. */
  giveBack(job: Job): Promise<void>
}

const MOST_DELIVERIES = 20

/** A stand-in for SQS, Pub/Sub or your CI system's API. */
export class MemoryQueue implements Queue {
  readonly finished: string[] = []
  readonly #waiting: Job[]
  readonly #deliveries = new Map<string, number>()

  constructor(ids: readonly string[]) {
    this.#waiting = ids.map((id) => ({ id, attempt: 1 }))
  }

  async receive(): Promise<Job | undefined> {
    return this.#waiting.shift()
  }

  async finish(job: Job): Promise<void> {
    this.finished.push(job.id)
  }

  async retry(job: Job): Promise<void> {
    await this.giveBack({ ...job, attempt: job.attempt + 1 })
  }

  async giveBack(job: Job): Promise<void> {
    const deliveries = (this.#deliveries.get(job.id) ?? 0) + 1
    this.#deliveries.set(job.id, deliveries)
    if (deliveries < MOST_DELIVERIES) this.#waiting.push(job)
  }
}
