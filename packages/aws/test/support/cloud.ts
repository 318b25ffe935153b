import { type Catalog, type Driver, FleetkitError, type FleetSpec, type Labels } from "@fleetkit/core"
import type { CloudEffect, LaunchRequest, Pool, Recipe } from "@fleetkit/core/driver"
import { withClock } from "@fleetkit/core/internal"
import { createSimulator, type Scenario, type Simulator, type VirtualClock, virtualClock } from "@fleetkit/testing"
import * as Effect from "effect/Effect"
import { FAKE_CREDENTIALS, useWire, type Wire } from "../../../../test/support/wire.ts"
import { aws, type AwsOptions } from "../../src/index.ts"

/** A request's form, without its action and version. */
export type Form = Record<string, string>

/** Answers in the simulator's place, or leaves the request to it. */
export type Stub = (form: Form) => Response | undefined | Promise<Response | undefined>

export interface Cloud {
  readonly sim: Simulator
  readonly clock: VirtualClock
  readonly wire: Wire
  readonly driver: Required<Omit<Driver, "nodeGroups">>
  /** Another driver on the same account. */
  readonly connect: (options?: Partial<AwsOptions>) => Cloud["driver"]
  readonly run: <A>(effect: CloudEffect<A>) => Promise<A>
  readonly fail: (effect: CloudEffect<unknown>) => Promise<FleetkitError>
  readonly stub: (action: string, stub: Stub) => void
  /** Every EC2 action sent so far. */
  readonly actions: string[]
  readonly sent: (action: string) => Form[]
  /** The virtual seconds since the start. */
  readonly elapsed: () => number
}

export const MARKS: Labels = { "fleetkit-owner": "ci", "fleetkit-fleet": "batch" }
export const BASE = "lt-0123456789abcdef0"
export const RECIPE: Recipe = { source: { id: BASE, version: 1 }, labels: MARKS }
export const SPEC: FleetSpec = {
  name: "batch",
  capacity: { total: 2 },
  machines: ["m5.large"],
  aws: { launchTemplate: { name: "base" } },
}
export const NO_CATALOG = { provider: "aws", region: "us-east-1", zones: [], machineTypes: [] }

export const pool = (type = "m5.large", zone = "us-east-1a", more: Partial<Pool> = {}): Pool => ({
  type,
  zone,
  weight: 1,
  ...more,
})

let tokens = 0
export const newToken = (): string => `00000000-0000-4000-8000-${String(++tokens).padStart(12, "0")}`

export const launchOf = (more: Partial<LaunchRequest> = {}): LaunchRequest => ({
  token: newToken(),
  namePrefix: "fk-batch",
  market: "on-demand",
  amount: 1,
  pools: [pool()],
  recipe: RECIPE,
  labels: { ...MARKS, "fleetkit-record": "1" },
  ...more,
})

export const xmlReply = (action: string, body: string): Response =>
  new Response(`<${action}Response xmlns="http://ec2.amazonaws.com/doc/2016-11-15/">${body}</${action}Response>`)

export const errorReply = (code: string, message = "", status = 400): Response =>
  new Response(
    `<Response><Errors><Error><Code>${code}</Code><Message>${message}</Message></Error></Errors></Response>`,
    { status, headers: { "x-amzn-requestid": "request-1" } },
  )

/** Call once at the top of a file. The returned function makes a simulated account, and a driver for it. */
export function useCloud(): (scenario?: Scenario, options?: Partial<AwsOptions>, catalogs?: Catalog[]) => Cloud {
  const attach = useWire()
  return (scenario = {}, options = {}, catalogs = []) => {
    const clock = virtualClock()
    const start = clock.now()
    const sim = createSimulator({ scenario, clock, catalogs })
    const stubs = new Map<string, Stub>()
    const actions: string[] = []
    const forms: Form[] = []

    async function fetch(request: Request): Promise<Response> {
      const { Action, Version: _, ...form } = Object.fromEntries(new URLSearchParams(await request.clone().text()))
      if (!Action) return sim.fetch(request)
      actions.push(Action)
      forms.push(form)
      return (await stubs.get(Action)?.(form)) ?? sim.fetch(request)
    }
    const wire = attach({ ...sim, fetch })
    const connect: Cloud["connect"] = (more = {}) => {
      const reach = more.client ? {} : { endpoint: wire.endpoint, credentials: { ...FAKE_CREDENTIALS } }
      return aws({ region: "us-east-1", ...reach, ...options, ...more }) as Cloud["driver"]
    }
    const run = <A, E>(effect: Effect.Effect<A, E>): Promise<A> => Effect.runPromise(withClock(clock)(effect))

    return {
      sim,
      clock,
      wire,
      driver: connect(),
      connect,
      run,
      async fail(effect) {
        const result = await run(Effect.result(effect))
        if (result._tag === "Failure" && result.failure instanceof FleetkitError) return result.failure
        throw new Error(`Expected a FleetkitError, but got ${JSON.stringify(result)}`)
      },
      stub: (action, stub) => void stubs.set(action, stub),
      actions,
      sent: (action) => forms.filter((_, index) => actions[index] === action),
      elapsed: () => (clock.now() - start) / 1000,
    }
  }
}

/** The part of a form under a prefix, with the prefix cut off. */
export function under(form: Form | undefined, prefix: string): Form {
  const entries = Object.entries(form ?? {}).filter(([key]) => key.startsWith(prefix))
  return Object.fromEntries(entries.map(([key, value]) => [key.slice(prefix.length), value]))
}
