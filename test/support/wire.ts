import { AutoScalingClient } from "@aws-sdk/client-auto-scaling"
import { EC2Client } from "@aws-sdk/client-ec2"
import { PricingClient } from "@aws-sdk/client-pricing"
import type { Simulator } from "@fleetkit/testing"
import { http } from "msw"
import { setupServer } from "msw/node"
import { afterAll, beforeAll, onTestFinished } from "vitest"

process.env.AWS_EC2_METADATA_DISABLED = "true"
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true"
process.env.METADATA_SERVER_DETECTION = "none"
process.env.GCE_METADATA_HOST = "127.0.0.1:9"

export const FAKE_CREDENTIALS = { accessKeyId: "fake", secretAccessKey: "fake" }

/** Where a simulator answers, and AWS clients that point there, with the SDK's retries off. */
export interface Wire {
  readonly endpoint: string
  readonly port: number
  readonly ec2: (region?: string) => EC2Client
  autoScaling(region?: string): AutoScalingClient
  pricing(): PricingClient
}

export function wireTo(endpoint: string): Wire {
  const config = (region = "us-east-1") => ({ region, endpoint, credentials: { ...FAKE_CREDENTIALS }, maxAttempts: 1 })
  return {
    endpoint,
    port: Number(new URL(endpoint).port),
    ec2: (region) => new EC2Client(config(region)),
    autoScaling: (region) => new AutoScalingClient(config(region)),
    pricing: () => new PricingClient(config()),
  }
}

/**
 * Call once at the top of a test file, to put msw in front of every request that the file makes. Inside a test, the
 * returned function gives a simulator an endpoint of its own until the test ends. No socket is opened.
 * A request for any other address, or one that the simulator does not implement, fails the test.
 *
 * Through msw a lost reply reaches the AWS SDK as a `TypeError`; use `simulator.serve()` for a real reset.
 */
export function useWire(): (simulator: Simulator) => Wire {
  const simulators = new Map<string, Simulator>()
  const unhandled: string[] = []
  let lastPort = 20_000

  // One catch-all handler: msw lets an unmatched asset-like path out, even when unhandled requests are errors.
  const server = setupServer(
    http.all("*", async ({ request }) => {
      const simulator = simulators.get(new URL(request.url).origin)
      const reply = (await simulator?.fetch(request)) ?? new Response("No simulator is here.", { status: 501 })
      if (reply.status === 501) unhandled.push(`${request.method} ${request.url}: ${await reply.clone().text()}`)
      return reply
    }),
  )
  function failOnUnhandled(): void {
    if (unhandled.length > 0) throw new Error(`Unhandled requests:\n${unhandled.splice(0).join("\n")}`)
  }

  beforeAll(() => server.listen({ onUnhandledRequest: "error" }))
  afterAll(() => {
    server.close()
    failOnUnhandled()
  })
  return (simulator) => {
    const endpoint = `http://127.0.0.1:${++lastPort}`
    simulators.set(endpoint, simulator)
    onTestFinished(() => {
      simulators.delete(endpoint)
      failOnUnhandled()
    })
    return wireTo(endpoint)
  }
}
