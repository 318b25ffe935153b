import { driverConformance, type Scenario, simulatorControls, createSimulator, virtualClock } from "@fleetkit/testing"
import { describe, expect, it } from "vitest"
import { useWire } from "../../../test/support/wire.ts"
import { gcp } from "../src/index.ts"
import { REGION, SPEC } from "./support.ts"

const connect = useWire()

const SLOW: Scenario = { readLagSeconds: 20, startSeconds: 10, stopSeconds: 15 }

// Between them, these set each switch that the driver can meet both ways.
const PROJECTS: Record<string, Scenario> = {
  "the usual answers": SLOW,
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

/** The checks that ask for an answer which Compute Engine does not give. */
function cannotBeMet(check: string, { switches }: Scenario): boolean {
  // A ninth VM is not refused: it shares a domain. The planner keeps to 8, and ports.test.ts covers the cap of 256.
  if (check.includes("a full spread group")) return true
  // The reason is on the operation, and nowhere else.
  return check.includes("a quota is told apart") && switches?.gceOperationsExpire === true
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
