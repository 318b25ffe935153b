// npm run sweep [-- --only TEXT]   kills each subject, or those with TEXT in their names, at every moment of its life
//               [--every-point]    also tries the points that have only reads between them, one by one
//               [--random-lag]     lets reads go backwards
//               [--bail]           stops at the first failure
import { parseArgs } from "node:util"
import { loadSubjects, type Subject } from "./subjects.ts"
import { type Lag, trial } from "./trial.ts"

const flag = { type: "boolean", default: false } as const
const { values } = parseArgs({
  options: { only: { type: "string", default: "" }, "every-point": flag, "random-lag": flag, bail: flag },
})
const counter = values["every-point"] ? "index" : "moment"
// A longer lag adds only more rounds of the same polling.
const lag: Lag = { readLagSeconds: 10, readLagMode: values["random-lag"] ? "random" : "exact" }

/** Trial k kills every phase at its k-th moment, until every phase outlives k. Returns the number of kills. */
async function sweep(subject: Subject): Promise<number> {
  for (let k = 0, kills = 0; ; k++) {
    const { length } = await trial(subject, k, lag, (point) => point[counter] === k)
    kills += length
    if (length > 0) continue
    // Each phase writes down a step, sends it and writes down the result.
    if (kills < subject.phases.length * 4) throw new Error(`Only ${kills} kills, so the sweep is missing calls.`)
    return kills
  }
}

const subjects = (await loadSubjects()).filter(({ name }) => name.includes(values.only))
if (subjects.length === 0) {
  console.error(`--only: no subject has ${JSON.stringify(values.only)} in its name.`)
  process.exit(2)
}

let [kills, failed] = [0, 0]
for (const subject of subjects) {
  const name = subject.name
  try {
    const count = await sweep(subject)
    kills += count
    console.log(`${String(count).padStart(7)} kills  ${name}`)
  } catch (error) {
    failed++
    console.log(`FAILED ${name}: ${error instanceof Error ? error.message : String(error)}`)
    if (values.bail) break
  }
}
const { user, system } = process.cpuUsage()
console.log(`${subjects.length} subjects, ${kills} kills, ${Math.round((user + system) / 1e6)} s of CPU`)
console.log(`${failed} failed`)
process.exitCode = failed === 0 ? 0 : 1
