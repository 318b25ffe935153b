import { after, test } from "node:test"
import { driverConformance, virtualClock } from "fleetkit/testing"
import { acme } from "../src/driver.ts"
import { type Faults, SimulatedAcme } from "../src/simulated-acme.ts"

const cloud = new SimulatedAcme()
const { connection, close } = await cloud.serve()
after(close)

const inject = (faults: Faults): void => void Object.assign(cloud.faults, faults)

const checks = driverConformance({
  driver: () => acme(connection),
  spec: { name: "small", capacity: { total: 1 }, machines: ["small"], extensions: { acme: "debian-13" } },
  clock: virtualClock(),
  // Each control turns on more checks. Those for a port that the driver lacks are skipped.
  controls: {
    reset: () => void (cloud.faults = {}),
    limitStock: (size, servers) => inject({ stock: { [size]: servers } }),
    limitQuota: (quota) => inject({ quota }),
    failWrites: (how, times) =>
      inject({ throttledWrites: how === "throttle" ? times : 0, lostReplies: how === "lost-reply" ? times : 0 }),
    shortenPages: () => inject({ pageSize: 1 }),
    failReadsAfter: (readsLeft) => inject({ pageSize: 1, readsLeft }),
    stop: (id) => cloud.setStatus(id, "off"),
    protect: (id) => inject({ locked: [id] }),
    countWrites: () => cloud.writes,
  },
})

for (const check of checks) void test(check.name, { skip: check.skip !== undefined }, () => check.run())
