import { expect, it } from "vitest"
import { Figures } from "./figures.ts"
import { playHistory } from "./history.ts"

const SEEDS = 300

it(`keeps every promise through ${SEEDS} seeded histories, which reach every branch of interest`, async () => {
  const figures = new Figures()
  for (let seed = 1; seed <= SEEDS; seed++) figures.add(await playHistory(seed))
  expect(figures.failures).toEqual([])
  expect(figures.missed).toEqual([])
}, 600_000)

it("replays a seed exactly, down to each request's token", async () => {
  for (const seed of [1, 2, 3, 4, 5]) {
    const { trace } = await playHistory(seed, true)
    expect((await playHistory(seed, true)).trace).toEqual(trace)
    expect((await playHistory(seed + 5, true)).trace).not.toEqual(trace)
  }
})
