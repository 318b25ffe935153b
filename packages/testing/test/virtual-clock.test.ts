import { setImmediate as turn } from "node:timers/promises"
import { expect, test } from "vitest"
import { virtualClock } from "../src/virtual-clock.ts"

async function idle(): Promise<void> {
  for (let turns = 0; turns < 30; turns++) await turn()
}

test("jumps from sleeper to sleeper, in order", async () => {
  const clock = virtualClock(0)
  const woken: number[] = []
  const nap = (ms: number) => clock.sleep(ms).then(() => void woken.push(clock.now()))
  await Promise.all([nap(3_600_000), nap(10).then(() => nap(5)), nap(20)])
  expect(woken).toEqual([10, 15, 20, 3_600_000])
})

test("stands still until every hold is released", async () => {
  const clock = virtualClock(0)
  const [first, second] = [clock.hold(), clock.hold()]
  const sleep = clock.sleep(100)
  first()
  first()
  await idle()
  expect(clock.now()).toBe(0)
  second()
  await sleep
  expect(clock.now()).toBe(100)
})

test("an aborted or endless sleep does not move time", async () => {
  const clock = virtualClock(0)
  const controller = new AbortController()
  const sleep = clock.sleep(100, controller.signal)
  void clock.sleep(Infinity)
  controller.abort(new Error("stop"))
  await expect(sleep).rejects.toThrow("stop")
  await expect(clock.sleep(100, controller.signal)).rejects.toThrow("stop")
  await idle()
  expect(clock.now()).toBe(0)
})

test("advance wakes what is due, even under a hold, and never goes back", async () => {
  const clock = virtualClock(0)
  clock.hold()
  const sleep = clock.sleep(100)
  clock.advance(150)
  await sleep
  expect(clock.now()).toBe(150)
  expect(() => clock.advance(-1)).toThrow(RangeError)
})
