import { driverConformance, type Scenario, simulatorControls, createSimulator, virtualClock } from "@fleetkit/testing"
import { describe, expect, it } from "vitest"
import { useWire } from "../../../test/support/wire.ts"
import { gcp } from "../src/index.ts"
import { REGION, SPEC } from "./support.ts"

const connect = useWire()

const SLOW: Scenario = { readLagSeconds: 20, startSeconds: 10, stopSeconds: 15 }

// The suite that spans all drivers runs with the default switches. These are the other settings.
const PROJECTS: Record<string, Scenario> = {
  "the other answers": {
    ...SLOW,
    switches: {
      gceErrorStyle: "error-info",
      gceOperationPolls: 2,
      gceChangedReplayFails: true,
      gceGroupValidation: "operation",
      gceBulkRefusal: "http",
      gceBulkExplainsShortfall: false,
      gceInUseRefusal: "operation",
      gceRedistributionDefaultsOff: true,
      gceResizeChangesFingerprint: false,
      gceOldMembersHoldTemplate: false,
    },
  },
  "operations and request ids that are forgotten at once": {
    ...SLOW,
    switches: { gceErrorStyle: "both", gceOperationsExpire: true, gceRequestIdSeconds: 0 },
  },
}

/** A failed launch has its reason only on the operation, so one that expires unread cannot be explained. */
function cannotBeMet(check: string, { switches }: Scenario): boolean {
  return check.includes("is told apart from a shortage") && switches?.gceOperationsExpire === true
}

describe.each(Object.entries(PROJECTS))("the driver contract, with %s", (_, scenario) => {
  const clock = virtualClock()
  const simulator = createSimulator({ clock, scenario })
  let endpoint = "http://127.0.0.1:9"
  const driver = () => gcp({ project: "demo", region: REGION, endpoint, accessToken: "fake", readLagSeconds: 20 })

  for (const check of driverConformance({ driver, spec: SPEC, clock, controls: simulatorControls(simulator) }))
    it.skipIf(check.skip ?? cannotBeMet(check.name, scenario))(check.name, async () => {
      endpoint = connect(simulator).endpoint
      await check.run()
      expect(simulator.truth.leftovers()).toEqual([])
    })
})
