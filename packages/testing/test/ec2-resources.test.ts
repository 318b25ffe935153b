import { readFileSync } from "node:fs"
import * as Ec2 from "@aws-sdk/client-ec2"
import { paginateGetProducts } from "@aws-sdk/client-pricing"
import type { Catalog } from "@fleetkit/core"
import { NormalizedSchema } from "@smithy/core/schema"
import { describe, expect, test } from "vitest"
import { hasShared, sharedPath } from "../../../test/support/shared.ts"
import { A, B, BASE, codesOf, from, idsOf, outcome, pool, target, useAws } from "./ec2-support.ts"

const aws = useAws()
const large = [pool("m5.large")]
const tagged = (Tags: Ec2.Tag[]) => ({ TagSpecifications: [{ ResourceType: "instance" as const, Tags }] })

describe("instances", () => {
  test("live through their states, and are listed for an hour after", async () => {
    const { fleet, instances, clock, terminate } = aws({ startSeconds: 20, stopSeconds: 40 })
    const ids = idsOf(await fleet(1, large, target(1, "spot")))
    const [pending] = await instances()
    expect([pending?.State?.Name, pending?.PrivateIpAddress]).toEqual(["pending", undefined])
    clock.advance(20_000)
    expect(await instances()).toMatchObject([
      {
        State: { Code: 16 },
        InstanceLifecycle: "spot",
        PrivateIpAddress: "10.0.0.4",
        Placement: { AvailabilityZone: A },
      },
    ])
    expect((await terminate(ids)).TerminatingInstances?.[0]?.CurrentState?.Name).toBe("shutting-down")
    clock.advance(40_000)
    expect((await terminate(ids)).TerminatingInstances?.[0]?.CurrentState?.Name).toBe("terminated")
    clock.advance(3_600_000)
    expect([await instances(), await outcome(terminate(ids))]).toEqual([[], "InvalidInstanceID.NotFound"])
  })

  test("can fail after they were returned", async () => {
    const { fleet, instances, clock } = aws({ faults: { failedStartRate: 1 } })
    expect(idsOf(await fleet(1, large))).toHaveLength(1)
    clock.advance(1000)
    expect(await instances()).toMatchObject([
      { State: { Name: "terminated" }, StateReason: { Code: "Server.InsufficientInstanceCapacity" } },
    ])
  })

  test("survive a call with one unknown id, or with a protected one in their zone", async () => {
    const machines = [{ zone: A, protected: true }, { zone: A }, { zone: B }].map((each) => ({
      ...each,
      type: "m5.large",
    }))
    const { sim, terminate } = aws({ machines })
    const ids = sim.truth.machines().map(({ id }) => id)
    expect(await outcome(terminate([...ids, "i-00000000"]))).toBe("InvalidInstanceID.NotFound")
    expect(sim.truth.machines()).toHaveLength(3)
    expect(await outcome(terminate(ids))).toBe("OperationNotPermitted")
    expect(sim.truth.machines().map(({ zone }) => zone)).toEqual([A, A])
  })

  test("keep any tag text, and are filtered with wildcards", async () => {
    const { fleet, instances } = aws()
    const values = ["a*", "ab", `<&"é +=>\n`]
    for (const Value of values) await fleet(1, large, tagged([{ Key: "__proto__", Value }]))
    const find = async (pattern: string) =>
      (await instances({ Filters: [{ Name: "tag:__proto__", Values: [pattern] }] }))
        .map((each) => each.Tags?.[0]?.Value ?? "")
        .toSorted()
    expect([await find("a*"), await find("a\\*"), await find("?b"), await find("<*")]).toEqual([
      ["a*", "ab"],
      ["a*"],
      ["ab"],
      [values[2]],
    ])
    expect(await instances({ Filters: [{ Name: "tag:constructor", Values: ["*"] }] })).toEqual([])
    expect(await outcome(instances({ Filters: [{ Name: "constructor", Values: ["*"] }] }))).toBe(
      "InvalidParameterValue",
    )
    expect(await outcome(instances({ InstanceIds: ["i-00000000"], MaxResults: 5 }))).toBe("InvalidParameterCombination")
  })

  test.each([
    [false, "request"],
    [true, "template"],
  ])("take tags from both sides; templateTagsWin %s", async (on, winner) => {
    const data = { ImageId: "ami-1", ...tagged([{ Key: "from", Value: "template" }]) }
    const { fleet, sim } = aws({ templates: [{ cloud: "aws", name: "base", data }], switches: { templateTagsWin: on } })
    const { FleetId } = await fleet(1, large, tagged([{ Key: "from", Value: "request" }]))
    expect(sim.truth.machines()[0]?.tags).toMatchObject({
      from: winner,
      "aws:ec2:fleet-id": FleetId,
      "aws:ec2launchtemplate:id": "lt-0123456789abcdef0",
    })
  })

  test.each([
    [false, 1],
    [true, 2],
  ])("can be tagged later; describeTagsShowsInstantFleets %s", async (on, rows) => {
    const { fleet, ec2 } = aws({ switches: { describeTagsShowsInstantFleets: on } })
    const reply = await fleet(1, large)
    await ec2.send(
      new Ec2.CreateTagsCommand({
        Resources: [...idsOf(reply), reply.FleetId ?? ""],
        Tags: [{ Key: "k", Value: "v" }],
      }),
    )
    const { Tags } = await ec2.send(new Ec2.DescribeTagsCommand({ Filters: [{ Name: "key", Values: ["k"] }] }))
    expect(Tags).toHaveLength(rows)
    expect(Tags).toContainEqual({ ResourceId: idsOf(reply)[0], ResourceType: "instance", Key: "k", Value: "v" })
  })

  test("come exactly once over short and empty pages", async () => {
    const { instances, sim } = aws({
      machines: [{ type: "m5.large", zone: A, count: 40 }],
      faults: { shortPageRate: 0.5, emptyPageRate: 0.5 },
    })
    const listed = (await instances({ MaxResults: 10 })).map((each) => each.InstanceId ?? "")
    expect(listed.toSorted()).toEqual(
      sim.truth
        .machines()
        .map(({ id }) => id)
        .toSorted(),
    )
    expect(sim.calls.length).toBeGreaterThan(4)
  })

  test.each([
    [true, "InvalidInstanceID.NotFound"],
    [false, "ok"],
  ])("are unseen under lag; writesSeeLag %s", async (on, code) => {
    const { fleet, instances, terminate, clock } = aws({ readLagSeconds: 5, switches: { writesSeeLag: on } })
    const ids = idsOf(await fleet(3, large))
    clock.advance(4999)
    expect([await instances(), await outcome(terminate(ids))]).toEqual([[], code])
    clock.advance(1)
    expect((await instances()).map((each) => each.State?.Name)).toEqual(["running", "running", "running"])
  })

  test("launch by RunInstances, at least MinCount or none", async () => {
    const { ec2, sim } = aws({ stock: [{ count: 3 }] })
    const run = (MinCount: number) =>
      ec2.send(
        new Ec2.RunInstancesCommand({
          LaunchTemplate: BASE,
          InstanceType: "m5.large",
          MinCount,
          MaxCount: 5,
          Placement: { AvailabilityZone: B },
        }),
      )
    expect([await outcome(run(4)), sim.truth.allMachines()]).toEqual(["InsufficientInstanceCapacity", []])
    expect((await run(2)).Instances?.map((each) => each.Placement?.AvailabilityZone)).toEqual([B, B, B])
  })
})

/** A value for every member that both the request's and the reply's schema have. */
function everyField(request: NormalizedSchema, reply: NormalizedSchema): unknown {
  if (request.isListSchema()) return [everyField(request.getValueSchema(), reply.getValueSchema())]
  if (request.isBooleanSchema()) return true
  if (request.isNumericSchema()) return 3
  if (request.isTimestampSchema()) return new Date(1_700_000_000_000)
  if (!request.isStructSchema()) return "instance"
  const replyMembers = new Map(reply.structIterator())
  return Object.fromEntries(
    [...request.structIterator()].flatMap(([name, member]) => {
      const twin = replyMembers.get(name)
      return twin ? [[name, everyField(member, twin)]] : []
    }),
  )
}

describe("launch templates", () => {
  const versions = (ec2: Ec2.EC2Client, LaunchTemplateName: string, Versions: string[]) =>
    ec2
      .send(new Ec2.DescribeLaunchTemplateVersionsCommand({ LaunchTemplateName, Versions }))
      .then((reply) => reply.LaunchTemplateVersions)

  test("return every field that the SDK knows, whether created or given by a scenario", async () => {
    const data = everyField(
      NormalizedSchema.of(Ec2.RequestLaunchTemplateData$),
      NormalizedSchema.of(Ec2.ResponseLaunchTemplateData$),
    ) as Record<string, unknown>
    expect(Object.keys(data).length).toBeGreaterThan(25)
    const { ec2 } = aws({ templates: [{ cloud: "aws", name: "given", data }] })
    await ec2.send(new Ec2.CreateLaunchTemplateCommand({ LaunchTemplateName: "made", LaunchTemplateData: data }))
    for (const name of ["made", "given"])
      expect((await versions(ec2, name, ["1"]))?.[0]?.LaunchTemplateData).toEqual(data)
  })

  test("have unique names and numbered versions, and can be deleted", async () => {
    const { ec2, sim } = aws()
    const LaunchTemplateName = "mine"
    const Tags = [{ Key: "team", Value: "a" }]
    const create = (more: Partial<Ec2.CreateLaunchTemplateRequest> = {}) =>
      outcome(
        ec2.send(
          new Ec2.CreateLaunchTemplateCommand({
            LaunchTemplateName,
            LaunchTemplateData: { ImageId: "ami-1" },
            ...more,
          }),
        ),
      )
    expect(await create({ TagSpecifications: [{ ResourceType: "launch-template", Tags }] })).toBe("ok")
    expect(await create()).toBe("InvalidLaunchTemplateName.AlreadyExistsException")
    expect(await create({ LaunchTemplateName: "a b" })).toBe("InvalidLaunchTemplateName.MalformedException")
    expect(await create({ LaunchTemplateData: { UserData: "#!/bin/sh" } })).toBe("InvalidUserData.Malformed")
    await ec2.send(
      new Ec2.CreateLaunchTemplateVersionCommand({
        LaunchTemplateName,
        SourceVersion: "1",
        LaunchTemplateData: { KeyName: "k" },
      }),
    )
    expect(await versions(ec2, "mine", ["$Latest"])).toMatchObject([
      { VersionNumber: 2, DefaultVersion: false, LaunchTemplateData: { ImageId: "ami-1", KeyName: "k" } },
    ])
    expect(await outcome(versions(ec2, "mine", ["3"]))).toBe("InvalidLaunchTemplateId.VersionNotFound")
    const listed = await ec2.send(
      new Ec2.DescribeLaunchTemplatesCommand({ Filters: [{ Name: "tag:team", Values: ["a"] }] }),
    )
    expect(listed.LaunchTemplates).toMatchObject([
      { LaunchTemplateName, DefaultVersionNumber: 1, LatestVersionNumber: 2, Tags },
    ])
    expect(sim.truth.leftovers()).toMatchObject([{ resource: "template", name: "mine" }])
    await ec2.send(new Ec2.DeleteLaunchTemplateCommand({ LaunchTemplateName }))
    expect(sim.truth.leftovers()).toEqual([])
  })
})

describe("placement groups", () => {
  const inGroup = (zone: string, type: Ec2._InstanceType = "m5.large") => [
    pool(type, zone, { Placement: { GroupName: "g" } }),
  ]

  test.each([
    [false, "InsufficientInstanceCapacity"],
    [true, "UnfulfillableCapacity"],
  ])(
    "a shared spread group works by id only, and counts unseen members; spreadLimitIsUnfulfillable %s",
    async (on, code) => {
      const id = "pg-0123456789abcdef0"
      const { fleet, ec2, instances } = aws({
        placementGroups: [{ id, name: "g", strategy: "spread", shared: true }],
        machines: [{ type: "m5.large", zone: A, count: 4, placementGroup: id, hidden: true }],
        templates: [{ cloud: "aws", name: "placed", data: { ImageId: "ami-1", Placement: { GroupId: id } } }],
        switches: { spreadLimitIsUnfulfillable: on },
      })
      expect(await outcome(fleet(1, inGroup(A)))).toBe("InvalidPlacementGroup.Unknown")
      expect(
        (await ec2.send(new Ec2.DescribePlacementGroupsCommand({ GroupIds: [id] }))).PlacementGroups,
      ).toMatchObject([{ GroupName: "g", Strategy: "spread" }])
      const { Errors } = await fleet(5, [], from("placed", large))
      expect(Errors).toMatchObject([
        { ErrorCode: code, ErrorMessage: expect.stringContaining("limit of instances in this spread placement group") },
      ])
      expect((await instances()).map((each) => each.Placement?.GroupId)).toEqual([id, id, id])
    },
  )

  test("a cluster group keeps to one zone, and is in use until its members are terminated", async () => {
    const { fleet, ec2, terminate, clock } = aws({ stopSeconds: 60 })
    const create = () => outcome(ec2.send(new Ec2.CreatePlacementGroupCommand({ GroupName: "g", Strategy: "cluster" })))
    const remove = () => outcome(ec2.send(new Ec2.DeletePlacementGroupCommand({ GroupName: "g" })))
    expect([await create(), await create()]).toEqual(["ok", "InvalidPlacementGroup.Duplicate"])
    const ids = idsOf(await fleet(1, inGroup(A)))
    expect(codesOf(await fleet(1, inGroup(B)))).toEqual(["InsufficientInstanceCapacity"])
    expect(codesOf(await fleet(1, inGroup(A, "t3.large")))).toEqual(["InvalidParameterCombination"])
    await terminate(ids)
    expect(await remove()).toBe("InvalidPlacementGroup.InUse")
    clock.advance(60_000)
    expect([await remove(), await remove()]).toEqual(["ok", "InvalidPlacementGroup.Unknown"])
  })

  test("a partition group deals its members out", async () => {
    const { fleet, ec2, instances } = aws()
    const created = await ec2.send(
      new Ec2.CreatePlacementGroupCommand({ GroupName: "g", Strategy: "partition", PartitionCount: 3 }),
    )
    expect(created.PlacementGroup).toMatchObject({
      PartitionCount: 3,
      State: "available",
      GroupId: expect.stringMatching(/^pg-[0-9a-f]{17}$/),
    })
    await fleet(4, inGroup(A))
    expect((await instances()).map((each) => each.Placement?.PartitionNumber ?? 0).toSorted((a, b) => a - b)).toEqual([
      1, 1, 2, 3,
    ])
  })
})

describe("the catalog", () => {
  test("belongs to the region of the signature", async () => {
    const { clients } = aws({ subnets: [{ zone: "eu-west-1b", tags: { tier: "private" }, addresses: 9 }] })
    const ec2 = clients.ec2("eu-west-1")
    const { AvailabilityZones } = await ec2.send(new Ec2.DescribeAvailabilityZonesCommand({}))
    expect(AvailabilityZones).toHaveLength(3)
    expect(AvailabilityZones?.[0]).toMatchObject({
      ZoneName: "eu-west-1a",
      ZoneId: "euw1-az1",
      ZoneType: "availability-zone",
      State: "available",
    })
    const { Subnets } = await ec2.send(
      new Ec2.DescribeSubnetsCommand({ Filters: [{ Name: "tag:tier", Values: ["private"] }] }),
    )
    expect(Subnets).toMatchObject([{ AvailabilityZoneId: "euw1-az2", AvailableIpAddressCount: 9, DefaultForAz: false }])
    expect((await ec2.send(new Ec2.DescribeSecurityGroupsCommand({}))).SecurityGroups).toMatchObject([
      { GroupName: "default", OwnerId: "123456789012" },
    ])
    expect(
      (await ec2.send(new Ec2.DescribeImagesCommand({ ImageIds: ["ami-0123456789abcdef1"] }))).Images,
    ).toMatchObject([{ Architecture: "arm64", State: "available" }])
    const { InstanceTypes } = await ec2.send(new Ec2.DescribeInstanceTypesCommand({ InstanceTypes: ["t3.large"] }))
    expect(InstanceTypes).toMatchObject([
      {
        BurstablePerformanceSupported: true,
        SupportedUsageClasses: ["on-demand", "spot"],
        PlacementGroupInfo: { SupportedStrategies: ["partition", "spread"] },
      },
    ])
    expect(await outcome(clients.ec2("mars-1").send(new Ec2.DescribeSubnetsCommand({})))).toBe("AuthFailure")
  })

  async function expectServed(catalog: Catalog): Promise<void> {
    const { clients } = aws({}, { catalogs: [catalog] })
    const client = clients.ec2(catalog.region)
    const rows: string[] = []
    for await (const page of Ec2.paginateDescribeInstanceTypes({ client }, {})) {
      for (const { InstanceType, VCpuInfo, MemoryInfo, ProcessorInfo, GpuInfo } of page.InstanceTypes ?? []) {
        rows.push(
          [
            InstanceType,
            VCpuInfo?.DefaultVCpus,
            MemoryInfo?.SizeInMiB,
            ProcessorInfo?.SupportedArchitectures?.[0],
            GpuInfo?.Gpus?.[0]?.Name,
          ].join(),
        )
      }
    }
    for await (const page of Ec2.paginateDescribeInstanceTypeOfferings(
      { client },
      { LocationType: "availability-zone" },
    )) {
      rows.push(...(page.InstanceTypeOfferings ?? []).map((each) => `${each.InstanceType},${each.Location}`))
    }
    for await (const page of Ec2.paginateDescribeSpotPriceHistory(
      { client },
      { ProductDescriptions: ["Linux/UNIX"] },
    )) {
      rows.push(
        ...(page.SpotPriceHistory ?? []).map(
          (each) => `${each.InstanceType},${each.AvailabilityZone},${Number(each.SpotPrice)}`,
        ),
      )
    }
    const Filters = Object.entries({ regionCode: catalog.region, operatingSystem: "Linux" }).map(([Field, Value]) => ({
      Type: "TERM_MATCH" as const,
      Field,
      Value,
    }))
    for await (const page of paginateGetProducts(
      { client: clients.pricing() },
      { ServiceCode: "AmazonEC2", Filters },
    )) {
      for (const text of (page.PriceList ?? []).map(String))
        rows.push(`${/"instanceType":"(.*?)"/.exec(text)?.[1]},${Number(/"USD":"(.*?)"/.exec(text)?.[1])}`)
    }
    const expected = catalog.machineTypes.flatMap(({ name, vcpu, memoryMiB, arch, gpus, offerings }) => [
      [name, vcpu, memoryMiB, arch, gpus?.model].join(),
      ...offerings.map(({ zone }) => `${name},${zone}`),
      ...offerings.flatMap(({ zone, spotPrice }) => (spotPrice === undefined ? [] : `${name},${zone},${spotPrice}`)),
      ...(offerings[0]?.onDemandPrice === undefined ? [] : [`${name},${offerings[0].onDemandPrice}`]),
    ])
    expect(rows.toSorted()).toEqual(expected.toSorted())
  }

  test("replaces the built-in one, and shows no price that it lacks", async () => {
    const type = { vcpu: 2, memoryMiB: 512, arch: "x86_64" }
    await expectServed({
      provider: "aws",
      region: "us-east-1",
      zones: [{ name: A }],
      machineTypes: [
        {
          ...type,
          name: "x.priced",
          gpus: { model: "L4", count: 1 },
          offerings: [{ zone: A, onDemandPrice: 2, spotPrice: 0.5 }],
        },
        { ...type, name: "x.unpriced", offerings: [{ zone: A }] },
      ],
    })
  })

  test.skipIf(!hasShared)("of a real region comes back whole", { timeout: 60_000 }, async () => {
    await expectServed(JSON.parse(readFileSync(sharedPath("data/catalogs/aws-eu-west-1.json"), "utf8")) as Catalog)
  })
})
