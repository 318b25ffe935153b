import { randomUUID } from "node:crypto"
import type { Driver, FleetkitError, FleetSpec } from "@fleetkit/core"
import type { CloudEffect, LaunchRequest, Recipe } from "@fleetkit/core/driver"
import {
  type SimulatedCall,
  createSimulator,
  type Scenario,
  type Simulator,
  type SimulatorOptions,
  virtualClock,
} from "@fleetkit/testing"
import * as Effect from "effect/Effect"
import type { Wire } from "../../../test/support/wire.ts"
import { withClock } from "../../core/src/runtime/clock.ts"
import { gcp, type GcpOptions } from "../src/index.ts"

export const REGION = "us-central1"
export const ZONE = "us-central1-a"
export const TYPE = "n2-standard-8"
export const MARKS = { "fleetkit-owner": "ci", "fleetkit-fleet": "web" }
export const SPEC: FleetSpec = {
  name: "web",
  capacity: { total: 1 },
  machines: [TYPE],
  gcp: { instanceTemplate: "base" },
}

/** Answers a request in the simulator's place, or leaves it to the simulator by returning undefined. */
export type Stand = (request: Request, path: string) => Response | undefined | Promise<Response | undefined>

/** The real driver and client, in front of a simulated project on a virtual clock. */
export function project(connect: (simulator: Simulator) => Wire, scenario: Scenario = {}, more: SimulatorOptions = {}) {
  const clock = virtualClock()
  const simulator = createSimulator({ clock, scenario, ...more })
  let stand: Stand | undefined
  const fetch = async (request: Request): Promise<Response> =>
    (await stand?.(request.clone(), new URL(request.url).pathname)) ?? simulator.fetch(request)
  const { endpoint } = connect({ ...simulator, fetch })
  const options = { project: "demo", region: REGION, endpoint, accessToken: "fake" }
  const newDriver = (extra: Partial<GcpOptions> = {}) => gcp({ ...options, ...extra }) as Required<Driver>
  const driver = newDriver()
  const run = <A>(effect: CloudEffect<A>): Promise<A> => Effect.runPromise(withClock(clock)(effect))
  const resolve = async (spec: Partial<FleetSpec> = {}) =>
    run(driver.resolve({ ...SPEC, ...spec }, { provider: "gcp", region: REGION, zones: [], machineTypes: [] }))
  const recipe = async (extra: Partial<Recipe> = {}): Promise<Recipe> => ({
    source: (await resolve()).source,
    labels: MARKS,
    ...extra,
  })

  return {
    clock,
    simulator,
    options,
    driver,
    newDriver,
    run,
    resolve,
    recipe,
    failure: <A>(effect: CloudEffect<A>): Promise<FleetkitError> =>
      Effect.runPromise(withClock(clock)(Effect.flip(effect))),
    standIn: (next: Stand | undefined): void => void (stand = next),
    calls: (action: string): SimulatedCall[] => simulator.calls.filter((call) => call.action.endsWith(action)),
    writes: (): SimulatedCall[] => simulator.calls.filter(({ write }) => write),
    vms: (): string[] =>
      simulator.truth
        .machines()
        .map(({ name }) => name)
        .sort(),
    launchRequest: async (extra: Partial<LaunchRequest> = {}): Promise<LaunchRequest> => ({
      token: randomUUID(),
      namePrefix: "web-a",
      market: "on-demand",
      amount: 2,
      pools: [{ type: TYPE, zone: ZONE, weight: 1 }],
      recipe: await recipe(),
      labels: MARKS,
      ...extra,
    }),
  }
}

export type Project = ReturnType<typeof project>

/** A scenario in which the user's template has these properties. */
export const withTemplate = (data: Record<string, unknown>): Scenario => ({
  templates: [{ cloud: "gcp", name: "base", data }],
})

export const bootDisk = (initializeParams: object): object => ({
  boot: true,
  autoDelete: true,
  initializeParams: { sourceImage: "projects/demo/global/images/base", ...initializeParams },
})

export const SPOT_DELETE: Record<string, unknown> = {
  scheduling: { provisioningModel: "SPOT", instanceTerminationAction: "DELETE" },
}

export const errorReply = (status: number, reason: string, message: string): Response =>
  Response.json({ error: { code: status, message, errors: [{ reason, message }] } }, { status })
