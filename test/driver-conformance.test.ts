import { aws } from "@fleetkit/aws"
import type { Driver, FleetSpec } from "@fleetkit/core"
import { gcp } from "@fleetkit/gcp"
import { createSimulator, driverConformance, type Scenario, simulatorControls, virtualClock } from "@fleetkit/testing"
import { describe, expect, it } from "vitest"
import { FAKE_CREDENTIALS, useWire } from "./support/wire.ts"

const connect = useWire()
const readLagSeconds = 20
const scenario: Scenario = { readLagSeconds, startSeconds: 10, stopSeconds: 15 }
const small = { name: "small", capacity: { total: 1 } }

const CLOUDS: Record<string, { spec: FleetSpec; driverAt(endpoint: string): Driver }> = {
  AWS: {
    spec: { ...small, machines: ["m5.large"], aws: { launchTemplate: { name: "base" } } },
    driverAt: (endpoint) =>
      aws({ region: "us-east-1", endpoint, credentials: { ...FAKE_CREDENTIALS }, readLagSeconds }),
  },
  "Google Cloud": {
    spec: { ...small, machines: ["n2-standard-2"], gcp: { instanceTemplate: "base" } },
    driverAt: (endpoint) =>
      gcp({ project: "demo", region: "us-central1", endpoint, accessToken: "fake", readLagSeconds }),
  },
}

describe.each(Object.entries(CLOUDS))("the %s driver, through its SDK", (_name, cloud) => {
  const clock = virtualClock()
  const simulator = createSimulator({ clock, scenario })
  // Nothing is sent before a test has connected the simulator.
  let endpoint = "http://127.0.0.1:9"
  const harness = {
    spec: cloud.spec,
    clock,
    driver: () => cloud.driverAt(endpoint),
    controls: simulatorControls(simulator),
  }

  for (const check of driverConformance(harness))
    it.skipIf(check.skip)(check.name, async () => {
      endpoint = connect(simulator).endpoint
      await check.run()
      expect(simulator.truth.leftovers()).toEqual([])
    })
})
