import { describe, expect, it } from "vitest"
import { Random } from "../../packages/testing/src/model/random.ts"
import { loadSubjects } from "./subjects.ts"
import { trial } from "./trial.ts"

const subjects = await loadSubjects()

describe("killed next to a seeded sample of its writes (`npm run sweep` tries every call)", () => {
  it.each(subjects.map((subject, seed) => [subject.name, subject, seed] as const))(
    "%s",
    async (name, subject, seed) => {
      const random = new Random(seed, name)
      const lag = { readLagSeconds: 30, readLagMode: random.chance(0.5) ? "exact" : "random" } as const
      const kills = await trial(subject, seed, lag, ({ isAtWrite }) => isAtWrite && random.chance(0.3))
      expect(kills.length).toBeGreaterThan(subject.phases.length / 2)
    },
  )
})
