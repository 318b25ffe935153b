import { aws } from "@fleetkit/aws"
import { type Catalog, createFleetkit, decodeCatalog, type Driver, type FleetSpec } from "@fleetkit/core"
import { gcp } from "@fleetkit/gcp"
import { createSimulator, type Simulator } from "@fleetkit/testing"
import assert from "node:assert/strict"
import { readFileSync } from "node:fs"
import { hasShared, sharedPath } from "../../test/support/shared.ts"
import { loadCatalog } from "./catalog.ts"

// Child processes inherit these, so no SDK looks for a metadata server.
Object.assign(process.env, {
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
  METADATA_SERVER_DETECTION: "none",
  GCE_METADATA_HOST: "127.0.0.1:9",
})

export const CLOUD_NAMES = { aws: "AWS", gcp: "Google Cloud" } as const
export type Cloud = keyof typeof CLOUD_NAMES

/** A simulated account on loopback. */
export interface Account {
  readonly simulator: Simulator
  readonly endpoint: string
  readonly catalog: Catalog
  /** A new driver on the real SDK, with the catalog given. */
  readonly driver: () => Driver
}

/** A fleet on the simulator's own template. */
export const specOf = (fields: Pick<FleetSpec, "capacity" | "machines"> & Partial<FleetSpec>): FleetSpec => ({
  name: "work",
  aws: { launchTemplate: { name: "base" } },
  gcp: { instanceTemplate: "base" },
  ...fields,
})

/** Opens an account that sells the benchmark's catalog, and closes it when `use` is done. */
export async function withAccount<A>(cloud: Cloud, use: (account: Account) => Promise<A>): Promise<A> {
  const given = catalogOf(cloud)
  const simulator = createSimulator({ catalogs: given ? [given] : [] })
  const server = await simulator.serve()
  const { endpoint } = server
  const connect = (catalog: Catalog | undefined): Driver =>
    cloud === "aws"
      ? aws({ region: "us-east-1", endpoint, catalog, credentials: { accessKeyId: "fake", secretAccessKey: "fake" } })
      : gcp({ region: "us-central1", endpoint, ...(catalog && { catalog }), project: "demo", accessToken: "fake" })
  try {
    const catalog = given ?? (await createFleetkit({ driver: connect(undefined), owner: "bench" }).catalog())
    const result = await use({ simulator, endpoint, catalog, driver: () => connect(catalog) })
    assert.deepEqual(
      simulator.calls.filter(({ outcome }) => outcome === "unhandled"),
      [],
    )
    return result
  } finally {
    await server.close()
  }
}

/** Undefined leaves the simulator's built-in region. */
function catalogOf(cloud: Cloud): Catalog | undefined {
  if (cloud === "aws") return decodeCatalog(JSON.parse(loadCatalog().text))
  if (!hasShared) return undefined
  return decodeCatalog(JSON.parse(readFileSync(sharedPath("data/catalogs/gcp-us-central1.json"), "utf8")))
}
