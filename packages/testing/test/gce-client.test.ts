import { readFileSync } from "node:fs"
import { createRequire } from "node:module"
import type { v1 } from "@google-cloud/compute"
import { OAuth2Client } from "google-auth-library"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { hasShared, sharedPath } from "../../../test/support/shared.ts"
import type { SimulatorServer } from "../src/server.ts"
import { A, B, Gce, GROUPS, REGION, SPOT, uuid, type Wire } from "./support/gce.ts"

describe("the real client", () => {
  const gce = new Gce()
  const [project, region, once] = ["demo", "us-central1", { retry: null }]
  let server: SimulatorServer
  beforeAll(async () => void (server = await gce.sim.serve()))
  afterAll(async () => {
    await server.close()
    expect(gce.sim.calls.filter((call) => call.outcome === "unhandled")).toEqual([])
  })

  function client<Name extends keyof typeof v1>(name: Name): InstanceType<(typeof v1)[Name]> {
    const file = name.replaceAll(/(?<!^)[A-Z]/g, "_$&").toLowerCase()
    const Client = createRequire(import.meta.url)(`@google-cloud/compute/build/src/v1/${file}.js`)[name]
    const authClient = new OAuth2Client()
    authClient.setCredentials({ access_token: "fake" })
    const port = Number(new URL(server.endpoint).port)
    return new Client({ authClient, apiEndpoint: "127.0.0.1", port, protocol: "http", projectId: project })
  }

  async function finished(started: Promise<Wire>): Promise<Wire> {
    const [{ latestResponse }] = await started
    const [operation] = await client("RegionOperationsClient").wait({ project, region, operation: latestResponse.name })
    expect(operation.status).toBe("DONE")
    return operation
  }

  it("reads the catalog", async () => {
    const [{ zones }] = await client("RegionsClient").get({ project, region }, once)
    expect(zones).toContain(`https://www.googleapis.com/compute/v1/projects/demo/zones/${A}`)
    const found: Wire[] = []
    const request = { project, filter: 'name = "g2-standard-8"', maxResults: 2 }
    for await (const [, scoped] of client("MachineTypesClient").aggregatedListAsync(request, { autoPaginate: false }))
      found.push(...(scoped.machineTypes ?? []))
    expect(found.map(({ zone }) => zone).filter((zone) => zone.startsWith(region))).toHaveLength(3)
    expect(found[0]).toMatchObject({ guestCpus: 8, accelerators: [{ guestAcceleratorType: "nvidia-l4" }] })
  })

  it("takes a derived template, a policy and a group through their lives", async () => {
    const [templates, groups] = [client("RegionInstanceTemplatesClient"), client("RegionInstanceGroupManagersClient")]
    const policies = client("ResourcePoliciesClient")
    const resourcePolicyResource = { name: "p", groupPlacementPolicy: { availabilityDomainCount: 8 } }
    await finished(policies.insert({ project, region, resourcePolicyResource }))
    const [base] = await client("InstanceTemplatesClient").get({ project, instanceTemplate: "base" }, once)
    const properties = { ...base.properties, scheduling: SPOT, labels: { team: "ci" }, resourcePolicies: ["p"] }
    await finished(templates.insert({ project, region, instanceTemplateResource: { name: "t", properties } }))
    const instanceGroupManagerResource = {
      name: "g",
      instanceTemplate: `${REGION}/instanceTemplates/t`,
      targetSize: 0,
      distributionPolicy: { zones: [{ zone: `zones/${A}` }, { zone: `zones/${B}` }] },
      updatePolicy: { instanceRedistributionType: "NONE" },
    }
    await finished(groups.insert({ project, region, instanceGroupManagerResource }))

    const group = { project, region, instanceGroupManager: "g" }
    gce.sim.update({ stock: [{ zone: B, count: 0 }] })
    await finished(groups.resize({ ...group, size: 2 }))
    const [members] = await groups.listManagedInstances(group)
    const stuck = members.find((member) => !member.id)
    expect(stuck?.lastAttempt?.errors?.errors?.[0]?.errorDetails?.[0]?.errorInfo?.metadatas?.zone).toBe(B)
    expect((await groups.listErrors(group))[0]).toMatchObject([
      { instanceActionDetails: { instance: stuck?.instance } },
    ])
    const [vms] = await client("InstancesClient").list({ project, zone: A, filter: 'labels.team = "ci"' })
    expect(vms).toMatchObject([
      { status: "RUNNING", scheduling: SPOT, resourceStatus: { scheduling: { availabilityDomain: 1 } } },
    ])
    expect(vms[0]?.metadata?.items?.find(({ key }) => key === "created-by")?.value).toBe(
      `projects/123456789012/${GROUPS}/g`,
    )

    const regionInstanceGroupManagersDeleteInstancesRequestResource = { instances: [stuck?.instance ?? ""] }
    await finished(groups.deleteInstances({ ...group, regionInstanceGroupManagersDeleteInstancesRequestResource }))
    await finished(
      groups.patch({ ...group, instanceGroupManagerResource: { distributionPolicy: { targetShape: "ANY" } } }),
    )
    expect((await groups.get(group, once))[0]).toMatchObject({
      targetSize: 1,
      distributionPolicy: { targetShape: "ANY" },
    })
    await finished(groups.delete(group))
    await finished(templates.delete({ project, region, instanceTemplate: "t" }))
    await finished(policies.delete({ project, region, resourcePolicy: "p" }))
    expect(gce.sim.truth.leftovers()).toEqual([])
  })

  it("replays a bulk insert whose connection was lost", async () => {
    gce.sim.update({ stock: [{ count: 1 }], faults: { script: [{ kind: "lost-reply" }] } })
    const send = (): Promise<unknown> =>
      client("RegionInstancesClient").bulkInsert({
        project,
        region,
        requestId: uuid(1),
        bulkInsertInstanceResourceResource: {
          count: 2,
          minCount: 1,
          perInstanceProperties: { one: {}, two: {} },
          sourceInstanceTemplate: "global/instanceTemplates/base",
          instanceProperties: { machineType: "n2-standard-4" },
        },
      })
    await expect(send()).rejects.toMatchObject({ code: 14 })
    const { instancesBulkInsertOperationMetadata: metadata } = await finished(send())
    expect(Object.values(metadata.perLocationStatus)).toMatchObject([{ createdVmCount: 1, failedToCreateVmCount: 1 }])
    expect(gce.sim.truth.machines()).toMatchObject([{ name: "one", vcpu: 4 }])
  })

  it.each([
    ["legacy", undefined, true],
    ["error-info", "RATE_LIMIT_EXCEEDED", false],
    ["both", "RATE_LIMIT_EXCEEDED", true],
  ] as const)("gets a throttle as a 403 in the %s style", async (gceErrorStyle, reason, hasLegacy) => {
    gce.sim.update({ switches: { gceErrorStyle }, faults: { script: [{ kind: "throttle" }] } })
    const error: Wire = await client("RegionsClient")
      .get({ project, region }, once)
      .catch((thrown: unknown) => thrown)
    expect([error.httpStatusCode, error.reason]).toEqual([403, reason])
    expect(error.message).toContain("Quota exceeded for quota metric")
    expect(error.cause.message.includes("rateLimitExceeded")).toBe(hasLegacy)
  })
})

describe.skipIf(!hasShared)("replies recorded from Google", () => {
  const recorded = (file: string): Wire =>
    JSON.parse(readFileSync(sharedPath(`data/samples/gce-replies-${file}.json`), "utf8"))

  /** Every path to a value, with that value's type, or its text where it is a kind. */
  const fields = (value: Wire, path = ""): string[] => {
    if (Array.isArray(value)) return value.flatMap((each) => fields(each, `${path}[]`))
    if (typeof value === "object") return Object.entries(value).flatMap(([key, each]) => fields(each, `${path}.${key}`))
    return [`${path}: ${path.endsWith(".kind") ? value : typeof value}`]
  }
  const lacking = (ours: Wire, theirs: Wire): string[] => fields(theirs).filter((each) => !fields(ours).includes(each))

  it("match a regional group list, but for what that group's owner added", async () => {
    const gce = new Gce()
    await gce.group("EVEN", 2)
    expect(lacking(await gce.get(GROUPS), recorded("recorded/regionInstanceGroupManagers-list"))).toEqual([
      ".items[].status.autoscaler: string",
      ".items[].namedPorts[].name: string",
      ".items[].namedPorts[].port: number",
    ])
    expect(lacking({ managedInstances: await gce.members() }, recorded("golden/listManagedInstances"))).toEqual([])
  })

  it("match a GKE group exactly", async () => {
    const gce = new Gce({ nodeGroups: [{ name: "gke-a-grp", zone: A, type: "n2-standard-4", size: 1 }] })
    const [ours] = (await gce.get(`zones/${A}/instanceGroupManagers`)).items
    const [theirs] = recorded("recorded/instanceGroupManagers-list-gke").items
    expect(fields(ours).sort()).toEqual(fields(theirs).sort())
  })

  it("match finished, failed and system operations", async () => {
    const gce = new Gce({ switches: { gceInUseRefusal: "operation" } })
    const inserted = await gce.template("t", { scheduling: SPOT })
    const [theirs] = recorded("recorded/operations-aggregated-mig").items.global.operations
    expect([fields(inserted).sort(), inserted.operationType]).toEqual([fields(theirs).sort(), theirs.operationType])

    const { items } = recorded("recorded/operations-aggregated-error-and-preemption")
    await gce.group("EVEN", 3)
    const failed = await gce.write("DELETE", `global/instanceTemplates/t?requestId=${uuid(1)}`)
    expect(lacking(failed, items[`zones/${A}`].operations[0])).toEqual([".zone: string"])
    gce.sim.preempt()
    const [event] = (await gce.get("aggregated/operations")).items[`zones/${A}`].operations
    expect(fields(event).sort()).toEqual(fields(items["zones/us-central1-c"].operations[0]).sort())
  })

  it("match a 404 word for word", async () => {
    const { body } = recorded("recorded/error-404-instanceTemplate")
    const ours = await new Gce().get("global/instanceTemplates/instance-template-to-delete")
    expect(ours).toEqual(JSON.parse(JSON.stringify(body).replaceAll("cloud-custodian", "demo")))
  })
})
