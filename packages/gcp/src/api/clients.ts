import { createRequire } from "node:module"
import { loadOptional } from "@fleetkit/core/driver"
import type { GcpOptions } from "../options.ts"
import { makeSender, type Sender } from "./auth.ts"
import { type ProtoNode, serviceDescriptor } from "./protos.ts"

// One file for each client: the package's index loads some 250 of them.
const MODULES = {
  instances: () => import("@google-cloud/compute/build/src/v1/instances_client.js"),
  instanceGroupManagers: () => import("@google-cloud/compute/build/src/v1/instance_group_managers_client.js"),
  instanceTemplates: () => import("@google-cloud/compute/build/src/v1/instance_templates_client.js"),
  machineTypes: () => import("@google-cloud/compute/build/src/v1/machine_types_client.js"),
  regions: () => import("@google-cloud/compute/build/src/v1/regions_client.js"),
  regionInstanceGroupManagers: () =>
    import("@google-cloud/compute/build/src/v1/region_instance_group_managers_client.js"),
  regionInstanceTemplates: () => import("@google-cloud/compute/build/src/v1/region_instance_templates_client.js"),
  regionOperations: () => import("@google-cloud/compute/build/src/v1/region_operations_client.js"),
  reservations: () => import("@google-cloud/compute/build/src/v1/reservations_client.js"),
  resourcePolicies: () => import("@google-cloud/compute/build/src/v1/resource_policies_client.js"),
  zoneOperations: () => import("@google-cloud/compute/build/src/v1/zone_operations_client.js"),
} satisfies Record<string, () => Promise<object>>

type Service = keyof typeof MODULES

/** What a generated client's method resolves to: the reply or a page's items, and the next page's request. */
export type SdkReply = readonly [result: unknown, nextPage?: { readonly pageToken?: string } | null]

/** Calls one of a generated client's methods, such as `instances.list`. */
export type Invoke = (method: string, request: object, callOptions: object) => Promise<SdkReply>

interface Client {
  initialize(): Promise<unknown>
}
type ClientClass = new (options: object, gax: object | undefined) => Client

interface Gax {
  readonly fallback: {
    readonly GrpcClient: new (options: object) => { loadProto(json: ProtoNode): unknown }
  }
}

/** Makes each client when it is first needed. A failure, such as missing credentials, is not remembered. */
export function makeClients(options: GcpOptions): Invoke {
  const sender = remember(makeSender)
  const client = remember(async (service: Service) => {
    const { Client, gax } = await loadService(service)
    return connect(Client, gax, await sender(options), options.endpoint)
  })
  return async (method, request, callOptions) => {
    const [service, name] = method.split(".") as [Service, string]
    const target = await client(service)
    return Reflect.apply(Reflect.get(target, name), target, [request, callOptions])
  }
}

async function connect(
  Client: ClientClass,
  gax: object | undefined,
  auth: Sender,
  endpoint: GcpOptions["endpoint"],
): Promise<Client> {
  const client = new Client({ auth, ...(endpoint && addressOf(new URL(endpoint))) }, gax)
  // A method that has to do this itself turns a failure into an unhandled rejection.
  await client.initialize()
  return client
}

function addressOf({ protocol, hostname, port }: URL): object {
  const scheme = protocol.slice(0, -1)
  return { protocol: scheme, apiEndpoint: hostname, port: Number(port || (scheme === "http" ? 80 : 443)) }
}

/** Shared by every driver in the process. It holds no credentials. */
const loadService = remember(async (service: Service) => {
  const module: object = await loadOptional<object>("@google-cloud/compute", MODULES[service])
  const name = service.charAt(0).toUpperCase() + service.slice(1)
  return { Client: Reflect.get(module, `${name}Client`) as ClientClass, gax: leanGax(name) }
})

/** The clients' own gax, made to load one service's messages once. Inside a bundle it cannot be found, and they load it all. */
function leanGax(service: string): object | undefined {
  let gax: Gax
  try {
    gax = createRequire(createRequire(import.meta.url).resolve("@google-cloud/compute"))("google-gax")
  } catch {
    return undefined
  }
  let root: unknown
  class GrpcClient extends gax.fallback.GrpcClient {
    loadProtoJSON(json: ProtoNode): unknown {
      return (root ??= this.loadProto(serviceDescriptor(json, service)))
    }
  }
  return { fallback: { ...gax.fallback, GrpcClient } }
}

function remember<K, A>(make: (key: K) => Promise<A>): (key: K) => Promise<A> {
  const made = new Map<K, Promise<A>>()
  return (key) => {
    const value =
      made.get(key) ??
      make(key).catch((error: unknown) => {
        made.delete(key)
        throw error
      })
    made.set(key, value)
    return value
  }
}
