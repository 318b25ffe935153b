import { expect, it } from "vitest"
import { Figures } from "./figures.ts"
import { playHistory, type Result } from "./play.ts"
import { shorten } from "./shorten.ts"

const SEEDS = 300

it(`keeps every promise through ${SEEDS} seeded histories, which reach every branch of interest`, async () => {
  const figures = new Figures()
  for (let seed = 1; seed <= SEEDS; seed++) figures.add(await playHistory(seed))
  expect(figures.failures).toEqual([])
  expect(figures.missed).toEqual([])
}, 600_000)

it.each([
  [293, "a new pool filled a group's target that was about to come down"],
  [455, "a cover was bought for spot that then fell back in another zone"],
  [1570, "a keeper counted on the room that a termination in flight would make"],
  [1574, "a key took a reservation that the fleet had just filled"],
  [1710, "a roll bought and ended one successor again and again"],
  [2560, "a surviving fleet lost a ready machine while successors were starting"],
  [4141, "a broken connection to Google Cloud was taken for a refusal"],
  [8600, "an apply shed cover while a listing lacked some of the fleet"],
  [8880, "ending its own purchases made an apply ask again and again for what was refused"],
  [9513, "a plan left out the rollback of a dead run's atomic launch"],
  [15_070, "a surviving fleet lost a machine whose successor had not arrived"],
  [19_020, "a keeper ended each successor that fell back, in place of its predecessor"],
  [21_102, "a destroy took a group's busy member from a zone that did not answer"],
  [24_160, "an apply took the successor of a fleet's cover for a surplus"],
  [24_650, "a roll gave up a successor whose predecessor a keeper had ended"],
  [32_591, "a key took the room that a stuck group later filled"],
  [35_855, "a plan left out the old machines that its launch would replace"],
  [38_780, "a keeper rolled an atomic launch back and tried it again, without end"],
  [12_880, "predecessors filled the surge, and could not go while another machine was down"],
  [23_063, "a group's old refusal was believed after its target had gone down and up"],
  [27_886, "a destroy kept deleting the template that an acquire kept deriving"],
  [29_482, "a plan left room for a launch that was dated in the future"],
  [31_353, "a group that was stuck at a full spread group kept the fleet from changing market"],
  [41_793, "a stuck gap was filled from a new pool before the machines that made room for it had gone"],
  [46_460, "a roll on Google Cloud left a template whose last machine was shutting down"],
  [48_280, "an atomic rollback took the successor of an interrupted machine"],
  [48_400, "an interrupted successor took its predecessor's name with it"],
  [48_940, "a keeper lowered an EC2 Fleet's target for a dead member that had been replaced"],
])("passes seed %i, in which %s", async (seed) => expect((await playHistory(seed)).failure).toBeUndefined())

it("replays a seed exactly, down to each request's token", async () => {
  for (const seed of [1, 2, 3, 4, 5]) {
    const { trace } = await playHistory(seed, { verbose: true })
    expect((await playHistory(seed, { verbose: true })).trace).toEqual(trace)
    expect((await playHistory(seed + 5, { verbose: true })).trace).not.toEqual(trace)
  }
})

it("shortens a failed history to the turns that its failure needs, which replay alone", async () => {
  // A stand-in for a fault: that some apply shrank the fleet before it healed.
  async function play(seed: number, skip: readonly number[]): Promise<Result> {
    const result = await playHistory(seed, { skip })
    const troubled = result.trace.slice(
      0,
      result.trace.findIndex((line) => line.endsWith(" healed")),
    )
    return { ...result, failure: troubled.some((line) => line.includes("a shrink")) ? "shrank: it did" : undefined }
  }
  let whole = await play(1, [])
  while (!whole.failure) whole = await play(whole.seed + 1, [])

  const { skip, result } = await shorten(whole, (turns) => play(whole.seed, turns))
  expect(result.failure).toBe(whole.failure)
  expect(result.runs).toBeLessThan(whole.runs)
  expect((await play(whole.seed, skip)).trace).toEqual(result.trace)
  for (let turn = 1; turn <= result.turns; turn++)
    if (!skip.includes(turn)) expect((await play(whole.seed, [...skip, turn])).failure).toBeUndefined()
})
