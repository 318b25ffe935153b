import type { FleetSpec, MachineType } from "@fleetkit/core"
import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { parseAllDocuments } from "yaml"
import { traits } from "../../packages/aws/src/catalog/traits.ts"
import { gpuModel, isArm } from "../../packages/aws/src/import/type-names.ts"
import { requirementRules } from "../../packages/core/src/planner/resolve/requirements.ts"
import { useAccounts } from "../support/account.ts"
import { hasShared } from "../support/shared.ts"
import { importAll, onBase, only, realCatalog, silentFields } from "./support.ts"

const open = useAccounts()

const MANIFESTS = `
---
# The class comes first, and two pools share it.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: { name: shared }
spec:
  role: node
  amiSelectorTerms: [{ alias: al2023@latest }]
  associatePublicIPAddress: false
  subnetSelectorTerms: &discovery
    - tags: { karpenter.sh/discovery: prod }
  securityGroupSelectorTerms: *discovery
  tags: { team: web, release: 1.10 }
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: general
  annotations: { owner: web }
spec:
  template:
    metadata:
      labels: { tier: general }
    spec:
      nodeClassRef: { group: karpenter.k8s.aws, kind: EC2NodeClass, name: shared }
      expireAfter: 72h
      taints: [{ key: a, effect: NoSchedule }]
      requirements:
        - &in { key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand] }
        - { <<: *in, key: karpenter.k8s.aws/instance-family, values: [m5, m6i], minValues: 2 }
        - { <<: *in, key: topology.kubernetes.io/zone, values: [us-east-1a, us-east-1b] }
        - { key: karpenter.k8s.aws/instance-cpu, operator: Lt, values: ["9"] }
        - { key: karpenter.k8s.aws/instance-hypervisor, operator: In, values: [nitro] }
  limits: { cpu: 1000, nodes: 50 }
  weight: 10
  disruption:
    consolidationPolicy: WhenEmpty
    budgets: [{ nodes: 20% }]
---
apiVersion: v1
kind: ConfigMap
metadata: { name: other }
---
apiVersion: karpenter.sh/v1beta1
kind: NodePool
metadata: { name: older }
spec:
  template:
    spec:
      nodeClassRef: { name: shared }
      kubelet: { maxPods: 20 }
      requirements:
        - { key: karpenter.sh/capacity-type, operator: NotIn, values: [spot] }
  disruption: { expireAfter: Never }
---
`
const objects = () => parseAllDocuments(MANIFESTS, { merge: true }).flatMap((document) => document.toJS() ?? [])

type Term = readonly [label: string, operator: string, ...values: string[]]
const keyOf = (label: string) =>
  label.includes("/")
    ? label
    : label === "type"
      ? "node.kubernetes.io/instance-type"
      : `karpenter.k8s.aws/instance-${label}`
const pool = (terms: readonly Term[] = [], spec: object = {}, more: object = {}) => ({
  apiVersion: "karpenter.sh/v1",
  kind: "NodePool",
  metadata: { name: "work" },
  spec: {
    template: {
      spec: {
        nodeClassRef: { name: "shared" },
        requirements: terms.map(([label, operator, ...values]) => ({ key: keyOf(label), operator, values })),
      },
    },
    ...spec,
  },
  ...more,
})
const nodeClass = (spec: object, status?: object) => ({
  kind: "EC2NodeClass",
  metadata: { name: "shared" },
  spec,
  status,
})
const ARCH = "kubernetes.io/arch"
const MARKET = "karpenter.sh/capacity-type"
const ZONE = "topology.kubernetes.io/zone"

describe("manifests", () => {
  it("give a fleet for each pool, with its class's subnets and tags", async () => {
    const { fleets, notes } = await importAll(MANIFESTS)
    const shared = {
      labels: { team: "web", release: "1.10" },
      aws: { launchTemplate: { name: "REPLACE-ME" }, subnets: { match: { "karpenter.sh/discovery": "prod" } } },
    }
    expect(fleets.map(({ spec }) => spec)).toMatchObject([
      {
        name: "general",
        capacity: { total: 0, default: "spot" },
        machines: { vcpu: { max: 8 }, arch: "x86_64", include: ["m5.*", "m6i.*"] },
        distribution: { shape: "any", zones: ["us-east-1a", "us-east-1b"] },
        spot: { fallback: "on-demand" },
        limits: { maxNodes: 50, maxRemovals: 0 },
        ...shared,
      },
      { name: "older", ...shared },
    ])
    expect(fleets[1]?.spec.capacity).toEqual({ total: 0 })
    expect(notes).toEqual([{ field: "object 3", message: expect.stringContaining('ConfigMap "other"') }])
    for (const fleet of fleets)
      expect(fleet.notes.map(({ field }) => field)).toContain("EC2NodeClass.spec.associatePublicIPAddress")
  })

  it("read the same in any order, and as kubectl's List", async () => {
    const byName = async (file: unknown) =>
      Object.fromEntries((await importAll(file)).fleets.map((fleet) => [fleet.source, fleet]))
    expect(await byName({ apiVersion: "v1", kind: "List", items: objects().toReversed() })).toEqual(
      await byName(objects()),
    )
  })

  it("drop nothing in silence but the class's API group", async () => {
    const [shared, general] = objects()
    expect(await silentFields([shared, general], general)).toEqual(["spec.template.spec.nodeClassRef.group"])
    expect(await silentFields([shared, general], shared, ["EC2NodeClass"])).toEqual(["EC2NodeClass.apiVersion"])
  })

  it("plan once they have a template, and neither buy nor end a machine until they have a total", async () => {
    const tags = { "karpenter.sh/discovery": "prod" }
    const { kit, live } = open("aws", { subnets: ["us-east-1a", "us-east-1b"].map((zone) => ({ zone, tags })) })
    const specs = (await importAll(MANIFESTS)).fleets.map(({ spec }) => onBase(spec))
    for (const spec of specs) expect((await kit.plan(spec)).steps).toEqual([])
    const general = specs[0]!
    await kit.apply({ ...general, capacity: { ...general.capacity, total: 2 } })
    await expect(kit.apply(general)).rejects.toThrow("maxRemovals")
    expect(live()).toHaveLength(2)
  })

  it.each([
    [{ ...pool(), apiVersion: "karpenter.sh/v1alpha5", kind: "Provisioner" }, "only NodePools of v1 and v1beta1"],
    [pool([], { template: { spec: { nodeClassRef: { kind: "AKSNodeClass", name: "a" } } } }), 'not of "AKSNodeClass"'],
    [{ ...pool(), kind: "Nodepool" }, 'It holds the Nodepool "work"'],
    ["a: &x 1\n---\nb: *x", 'line 3: "*x" is an alias with no anchor'],
    [pool([["cpu", "Above", "2"]]), "requirements[0].operator: expected one of In"],
    [pool([["cpu", "Gt", "2", "4"]]), "requirements[0].values: expected one whole number"],
    [pool([["memory", "In", "8Gi"]]), 'expected a whole number, but found "8Gi"'],
    [pool([["family", "In", "m*"]]), "no wildcard"],
    [pool([], { replicas: "many" }), "spec.replicas: expected a quantity"],
  ])("refuse what is not read: %#", async (file, message) => {
    await expect(only(file)).rejects.toThrow(message)
  })
})

describe("a pool's size", () => {
  it("is its replicas, or else the vCPUs that it runs, and never its limit", async () => {
    const sizeOf = async (spec: object, status?: object) => {
      const { capacity, limits } = (await only(pool([[MARKET, "In", "on-demand"]], spec, { status }))).spec
      return [capacity, limits]
    }
    const limits = { cpu: 5000 }
    expect(await sizeOf({ replicas: 3 }, { resources: { cpu: "12" } })).toEqual([{ total: 3 }, undefined])
    expect(await sizeOf({ limits }, { resources: { cpu: "1k" } })).toEqual([{ total: 1000, unit: "vcpu" }, undefined])
    expect(await sizeOf({ limits }, { resources: { cpu: "0" } })).toEqual([{ total: 0 }, { maxRemovals: 0 }])
  })

  it("is spot where the pool allows it", async () => {
    const marketOf = async (...terms: Term[]) => {
      const { capacity, spot } = (await only(pool(terms))).spec
      return [capacity.default, spot?.fallback]
    }
    expect(await marketOf()).toEqual(["spot", "on-demand"])
    expect(await marketOf([MARKET, "In", "spot"])).toEqual(["spot", undefined])
    expect(await marketOf([MARKET, "In", "spot", "on-demand"], [MARKET, "NotIn", "spot"])).toEqual([
      undefined,
      undefined,
    ])
  })
})

describe("a class's selectors", () => {
  const subnetsOf = async (subnetSelectorTerms: readonly object[], status?: object) =>
    (await only([pool(), nodeClass({ subnetSelectorTerms }, status)])).spec.aws?.subnets
  const wildcard = { tags: { Name: "*private*" } }

  it("give ids, or the status's where a spec cannot search as they do", async () => {
    expect(await subnetsOf([{ id: "s1" }, { id: "s2" }])).toEqual(["s1", "s2"])
    expect(await subnetsOf([wildcard], { subnets: [{ id: "s3" }] })).toEqual(["s3"])
    const reserving = nodeClass({ capacityReservationSelectorTerms: [{ id: "cr-1" }] })
    expect((await only([pool([[MARKET, "In", "reserved"]]), reserving])).spec.reservations).toEqual(["cr-1"])
  })

  it("never fall back to the default VPC", async () => {
    expect(await subnetsOf([wildcard])).toEqual(["REPLACE-ME"])
    expect(await subnetsOf([{ tags: { a: "b" } }, { tags: { c: "d" } }])).toEqual(["REPLACE-ME"])
    expect((await only(pool())).spec.aws?.subnets).toEqual(["REPLACE-ME"])
  })
})

describe("requirements", () => {
  it.each<[Term[], object]>([
    [
      [
        ["cpu", "Gt", "3"],
        ["memory", "Lte", "32768"],
      ],
      { vcpu: { min: 4 }, memoryGiB: { max: 32 } },
    ],
    [
      [
        ["type", "In", "m5.large", "t3.small", "m4.large"],
        ["generation", "Gt", "4"],
      ],
      { include: ["m5.large"] },
    ],
    [
      [
        ["family", "In", "m7g"],
        ["size", "In", "large", "xlarge"],
      ],
      { arch: "arm64", include: ["m7g.large", "m7g.xlarge"] },
    ],
    [[["category", "In", "t"]], { include: ["t*"], exclude: ["trn*"] }],
    [
      [
        ["gpu-name", "In", "a10g"],
        ["gpu-count", "In", "1"],
      ],
      { gpus: { min: 1, max: 1, model: "A10G" } },
    ],
    [[["gpu-count", "DoesNotExist"]], { gpus: { max: 0 } }],
    [[["gpu-name", "In", "t4", "l4"]], { gpus: { min: 1, model: ["T4", "L4"] } }],
    [[["gpu-manufacturer", "In", "nvidia"]], { gpus: { min: 1, maker: "nvidia" } }],
    [[["generation", "Gt", "4"]], { generation: { min: 5 } }],
  ])("%j become %j", async (terms, machines) => {
    expect((await only(pool(terms))).spec.machines).toEqual({ arch: "x86_64", ...machines })
  })

  it("keep out of the zones that the pool rules out", async () => {
    const { spec } = await only(pool([[ZONE, "NotIn", "us-east-1e"]]))
    expect(spec.distribution).toEqual({ shape: "any", excludeZones: ["us-east-1e"] })
  })

  it.each<Term>([
    ["cpu", "In", "4", "16"],
    ["cpu", "NotIn", "2"],
    ["hypervisor", "In", "nitro"],
    ["gpu-manufacturer", "In", "nvidia", "habana"],
    ["generation", "NotIn", "6"],
  ])("say that the spec allows more than %s %s", async (...term) => {
    expect((await only(pool([term]))).about("requirements[0]")).toMatch(/the spec (?:also )?allows/)
  })

  it.each<[Term[]]>([
    [
      [
        ["family", "In", "m5"],
        ["category", "In", "c"],
      ],
    ],
    [
      [
        [ZONE, "In", "a"],
        [ZONE, "In", "b"],
      ],
    ],
    [[["type", "In"]]],
    [
      [
        ["cpu", "Gt", "8"],
        ["cpu", "Lt", "4"],
      ],
    ],
  ])("that nothing meets are refused, and never left out: %j", async (terms) => {
    await expect(only(pool(terms))).rejects.toThrow("no machine meets")
  })
})

describe.skipIf(!hasShared)("on the real catalog", () => {
  const types = hasShared ? realCatalog("aws-us-east-1").machineTypes : []
  const kebab = (model: string) => model.toLowerCase().replaceAll(" ", "-")

  it("names tell the architecture and the GPU", () => {
    expect(types.filter(({ name, arch }) => isArm(name) !== (arch === "arm64"))).toEqual([])
    expect(types.filter(({ gpus }) => gpus && gpuModel(kebab(gpus.model)) !== gpus.model)).toEqual([])
  })

  /** A machine's labels, as Karpenter gives them. */
  function labelsOf({ name, vcpu, memoryMiB, arch, gpus }: MachineType): Record<string, string | undefined> {
    const [family = "", size] = name.split(".")
    const [, category, generation] = /^([a-z]+)(?:-\d+tb)?(\d+)/.exec(family)!
    const numbers = { cpu: `${vcpu}`, memory: `${memoryMiB}` }
    return {
      type: name,
      family,
      size,
      category,
      generation,
      ...numbers,
      [ARCH]: arch === "arm64" ? arch : "amd64",
      "gpu-name": gpus && kebab(gpus.model),
    }
  }
  const labelled = types.map((type) => ({ type, traits: traits(type), labels: labelsOf(type) }))

  function holds(value: string | undefined, [, operator, ...values]: Term): boolean {
    if (operator === "In" || operator === "NotIn") return values.includes(value!) === (operator === "In")
    return operator === "Gt" ? Number(value) > Number(values[0]) : Number(value) < Number(values[0])
  }

  it("a spec allows no type that its pool forbids, unless a note says so, and every ordinary type that it allows", async () => {
    const termOn = (label: string, operators: string[], most: number) => {
      const values = [...new Set(labelled.flatMap(({ labels }) => labels[label] ?? []))]
      return fc
        .tuple(
          fc.constantFrom(...operators),
          fc.uniqueArray(fc.constantFrom(...values), { minLength: 1, maxLength: most }),
        )
        .map(([operator, some]): Term => [label, operator, ...some])
    }
    const term = fc.oneof(
      ...["type", "family", "size", "category", "category", ARCH, "gpu-name"].map((label) =>
        termOn(label, ["In", "NotIn"], 12),
      ),
      ...["generation", "generation", "cpu", "memory"].map((label) => termOn(label, ["In", "NotIn", "Gt", "Lt"], 1)),
    )
    let exact = 0
    for (const terms of fc.sample(fc.array(term, { minLength: 1, maxLength: 4 }), { seed: 16, numRuns: 300 })) {
      const allowed = labelled.filter(({ labels }) => terms.every((each) => holds(labels[each[0]], each)))
      const imported = await only(pool(terms)).catch((error: Error) => error)
      if (imported instanceof Error) {
        expect([imported.message, allowed]).toEqual([expect.stringContaining("no machine meets"), []])
        continue
      }
      const machines = imported.spec.machines as Exclude<FleetSpec["machines"], readonly unknown[]>
      const broken = requirementRules(machines, "instance", labelled)
      const names = (some: typeof labelled) => some.map(({ type }) => type.name)
      const ordinary = allowed.filter(
        ({ type, traits }) =>
          type.arch === machines.arch &&
          !type.gpus &&
          !type.burstable &&
          ["general", "specialised"].includes(traits.category),
      )
      expect([terms, names(ordinary.filter(broken))]).toEqual([terms, []])
      if (/the spec (?:also )?allows|in spite of it/.test(imported.about("requirements["))) continue
      exact++
      expect([terms, names(labelled.filter((each) => !broken(each) && !allowed.includes(each)))]).toEqual([terms, []])
    }
    expect(exact).toBeGreaterThan(100)
  })
})
