import type { Clock, Journal } from "@fleetkit/core"

const never = <A>(): Promise<A> => new Promise(() => {})

/**
 * A process that can be killed between any two steps. Whatever it then waits for never comes, so that no handler,
 * finalizer or retry of the dead client runs: the same as SIGKILL.
 */
export class Mortal {
  /** Resolves at the moment of death. */
  readonly died: Promise<"killed">
  /** The point at which it died. */
  diedAt: string | undefined
  readonly #diesAt: (point: string) => boolean
  readonly #holds = new Set<() => void>()
  #announce = (): void => {}

  /** `diesAt` is asked at each point that the process passes, in order. */
  constructor(diesAt: (point: string) => boolean) {
    this.#diesAt = diesAt
    this.died = new Promise((resolve) => (this.#announce = () => resolve("killed")))
  }

  /** Passes a point at which it may be killed, and says whether it is still alive. */
  survives(point: string): boolean {
    if (this.diedAt === undefined && this.#diesAt(point)) {
      this.diedAt = point
      for (const release of this.#holds) release()
      this.#announce()
    }
    return this.diedAt === undefined
  }

  clock(clock: Clock): Clock {
    return {
      now: () => clock.now(),
      sleep: (ms, signal) => this.#whileAlive(() => clock.sleep(ms, signal)),
      // The dead must not stop time for the living.
      hold: () => {
        const release = (this.diedAt === undefined && clock.hold?.()) || (() => {})
        this.#holds.add(release)
        return release
      },
    }
  }

  journal(journal: Journal): Journal {
    return {
      get: (key) => this.#whileAlive(() => journal.get(key)),
      put: (...write) => this.step("journal.put", () => journal.put(...write)),
    }
  }

  /** Does something that the outside world sees, with a point of death on each side. */
  async step<A>(name: string, act: () => Promise<A>): Promise<A> {
    if (!this.survives(`before ${name}`)) return never()
    const result = await act()
    return this.survives(`after ${name}`) ? result : never()
  }

  async #whileAlive<A>(wait: () => Promise<A>): Promise<A> {
    if (this.diedAt !== undefined) return never()
    const result = await wait()
    return this.diedAt === undefined ? result : never()
  }
}
