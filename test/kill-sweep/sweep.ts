import type { Cloud } from "@fleetkit/testing"
import { describe, expect, it } from "vitest"
import { Random } from "../../packages/testing/src/model/random.ts"
import { loadSubjects, type Subject } from "./subjects.ts"
import { trial } from "./trial.ts"

const FULL = import.meta.env.MODE === "full"
const SAMPLED_TRIALS = 2
const HOUR = 3_600_000

/** Trial k kills every phase at its k-th point, until every phase outlives k. */
async function sweepAll(subject: Subject): Promise<void> {
  let kills = 0
  for (let point = 0; ; point++) {
    const killed = await trial(subject, point, (_phase, passed) => passed === point)
    kills += killed.length
    if (killed.length > 0) continue
    console.log(`${subject.name}: ${kills} kills in ${point} trials`)
    return expect(kills).toBeGreaterThan(subject.phases.length * 4)
  }
}

/** Most points lie between two reads, so the sample takes those next to a write, where the danger is. */
async function sweepSample(subject: Subject): Promise<void> {
  const kills: string[] = []
  for (let seed = 0; seed < SAMPLED_TRIALS; seed++) {
    const random = new Random(seed, subject.name)
    const isWrite = (point: string): boolean => !/ (Describe|GET )|\/(wait|listManagedInstances)$/.test(point)
    kills.push(...(await trial(subject, seed, (_phase, _passed, point) => isWrite(point) && random.chance(0.3))))
  }
  expect(kills.length).toBeGreaterThanOrEqual(subject.phases.length)
}

export async function describeSweep(cloud: Cloud): Promise<void> {
  const subjects = (await loadSubjects()).filter((subject) => subject.cloud === cloud)
  const title = FULL
    ? "killed before and after every call"
    : "killed at a seeded sample of its calls (`npm run sweep` tries all)"
  describe(title, () => {
    for (const subject of subjects)
      it(subject.name, () => (FULL ? sweepAll : sweepSample)(subject), FULL ? 2 * HOUR : undefined)
  })
}
