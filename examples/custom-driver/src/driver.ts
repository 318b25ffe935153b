import * as Effect from "effect/Effect"
import { type Catalog, type Driver, type ErrorTag, FleetkitError, type Labels, type Refusal } from "fleetkit"
import { type Call, type LaunchRequest, type Machine, makeCaller, refuse } from "fleetkit/driver"
import { type Actions, ApiError, type Connection, type Offer, type Receipt, send, type Server } from "./api.ts"

const CLOUD = "acme"
const REGION = "north"
const STATES = { on: "running", off: "stopped", deleted: "terminated" } as const
const OUTCOMES = { deleted: "terminated", "already-deleted": "gone", locked: "protected" } as const

/** A driver only translates. Weights, zones, fallback, limits, retries and the journal are Fleetkit's. */
export function acme(connection: Connection): Driver {
  const caller = makeCaller({ cloud: CLOUD, classify, rateLimits: { write: { burst: 20, perSecond: 2 } } })
  const call = <Name extends keyof Actions>(name: Name, request: Parameters<Actions[Name]>[0]) => {
    const write = name === "create" || name === "delete"
    return caller({ name, write, bucket: write ? "write" : "read" }, (signal) =>
      send(connection, name, request, signal),
    )
  }

  const launch = Effect.fnUntraced(function* (request: LaunchRequest) {
    const { token, pools, amount, market, recipe, labels, allOrNothing } = request
    // With `maxPools: 1`, a launch has one pool, and its amount is a count of machines.
    const { type, zone } = pools[0]!
    const { servers, shortage } = yield* call("create", {
      token,
      size: type,
      site: zone,
      image: recipe.source as string,
      count: amount,
      minCount: allOrNothing ? amount : 1,
      preemptible: market === "spot",
      // The only record of ownership, so they go on in the call that creates the machine.
      tags: labels,
    })
    return { machines: servers.map(toMachine), refusals: shortage ? [toRefusal(shortage, { type, zone, market })] : [] }
  })

  /** Every page, or a failure. */
  const list = Effect.fnUntraced(function* (tags: Labels) {
    let page = yield* call("list", { tags })
    const servers = [...page.servers]
    while (page.next !== undefined) {
      page = yield* call("list", { tags, from: page.next })
      servers.push(...page.servers)
    }
    return servers.map(toMachine)
  })

  return {
    cloud: CLOUD,
    region: REGION,
    readLagSeconds: 0,
    account: Effect.map(call("account", {}), ({ id }) => `${id}@${connection.url}`),
    catalog: Effect.map(call("offer", {}), toCatalog),
    traits: () => ({ category: "general", families: [] }),
    resolve({ extensions, reservations, spot }) {
      const source = extensions?.[CLOUD]
      if (typeof source !== "string")
        return Effect.fail(refuse("InvalidSpec", [{ field: "extensions.acme", message: "must name an image" }]))
      // What the cloud cannot honour is refused, never ignored.
      const lacking = reservations ? "reservations" : spot?.maxPrice !== undefined && "spot.maxPrice"
      if (lacking) return Effect.fail(refuse("Unsupported", [{ field: lacking, message: "Acme has no such thing" }]))
      return Effect.succeed({ source })
    },
    nodes: {
      capabilities: { maxPools: 1, maxMachines: 100 },
      launch,
      list,
      terminate: ({ machines }) =>
        Effect.map(call("delete", { ids: machines.map(({ id }) => id) }), (deletions) =>
          deletions.map(({ id, result }) => ({ id, outcome: OUTCOMES[result] })),
        ),
    },
  }
}

const TAGS: Readonly<Record<number, ErrorTag>> = {
  400: "InvalidSpec",
  401: "Auth",
  403: "Auth",
  404: "NotFound",
  429: "Throttled",
}

/** `Transient` means that the outcome is unknown. Fleetkit then sends the same token again. */
function classify(cause: unknown, { name }: Call): FleetkitError {
  const status = cause instanceof ApiError ? cause.status : undefined
  const tag = status === undefined || status >= 500 ? "Transient" : (TAGS[status] ?? "Unknown")
  return new FleetkitError(tag, `${name} failed: ${String(cause)}`, { code: status?.toString(), cause })
}

/** The scope is what Fleetkit stops asking for: one pool when it is sold out, and every pool at the quota. */
function toRefusal(code: NonNullable<Receipt["shortage"]>, pool: Refusal["scope"]): Refusal {
  return code === "SoldOut"
    ? { kind: "capacity", scope: pool, code, message: `${pool.zone} has no more ${pool.type} servers.` }
    : { kind: "quota", scope: {}, code, message: "The account may not have more cores." }
}

function toMachine({ id, size, site, preemptible, status, address, tags }: Server): Machine {
  const market = preemptible ? "spot" : "on-demand"
  return { id, type: size, zone: site, market, state: STATES[status], privateAddress: address, labels: tags }
}

function toCatalog({ sites, sizes }: Offer): Catalog {
  return {
    provider: CLOUD,
    region: REGION,
    zones: sites.map((name) => ({ name })),
    machineTypes: sizes.map(({ name, cores, memoryMiB, price, preemptiblePrice }) => ({
      name,
      vcpu: cores,
      memoryMiB,
      arch: "x86_64",
      offerings: sites.map((zone) => ({ zone, onDemandPrice: price, spotPrice: preemptiblePrice })),
    })),
  }
}
