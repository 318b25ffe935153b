import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { compareNodes, indexSimilar, type SimilarityOptions, type TemplateNode } from "../src/index.ts"

const TYPE = "node.kubernetes.io/instance-type"
const node = (memory: string, labels: Record<string, string> = {}): TemplateNode => ({
  labels,
  capacity: { cpu: "4", memory },
  allocatable: { cpu: "4", memory },
})

describe("explanations", () => {
  it("names the label, both values and the option that ignores it", () => {
    const key = "eks.amazonaws.com/sourceLaunchTemplateId"
    const result = compareNodes(node("1Gi", { [key]: "lt-1" }), node("1Gi", { [key]: "lt-2" }), { provider: "aws" })
    expect(result).toMatchObject({
      similar: false,
      differences: [{ check: "labels", key, a: "lt-1", b: "lt-2", fix: { extraIgnoredLabels: [key] } }],
      fix: { extraIgnoredLabels: [key] },
    })
  })

  it("lists every blocker, with the ratio that would pass", () => {
    const [a, b] = [node("16200000Ki", { [TYPE]: "m5.xlarge" }), node("15900000Ki", { [TYPE]: "m5a.xlarge" })]
    const { differences, fix } = compareNodes(a, b)
    expect(differences.map(({ message }) => message)).toEqual([
      "capacity memory is 16200000Ki against 15900000Ki: 1.852% apart, and 1.5% is allowed",
      `label ${TYPE} is "m5.xlarge" against "m5a.xlarge"`,
    ])
    expect(differences[0]!.tolerance).toBe(0.015)
    expect(fix).toEqual({ ratios: { memory: 0.01852 }, extraIgnoredLabels: [TYPE] })
    expect(compareNodes(a, b, { ...fix, ratios: { memory: 0.01851 } }).similar).toBe(false)
  })

  it("suggests balancing by label where no tolerance helps", () => {
    const real = node("15Gi", { [TYPE]: "m5.xlarge" })
    const built = { ...real, capacity: { ...real.capacity, "nvidia.com/gpu": "0" } }
    expect(compareNodes(built, real)).toMatchObject({
      differences: [{ field: "capacity.nvidia.com/gpu", a: "0", b: null, fix: null }],
      fix: { balancingLabels: [TYPE] },
    })
  })

  it("says why an overcommitted node is not like itself", () => {
    const full = { ...node("1Gi"), requested: { "ephemeral-storage": "1Gi" } }
    expect(compareNodes(full, full).differences[0]!.message).toMatch(/-1Gi.*pods request more than is allocatable/)
  })
})

describe("input", () => {
  it.each(["constructor", "__proto__", "toString"])("treats %s as an ordinary key", (key) => {
    const labelled = node("1", Object.fromEntries([[key, "x"]]))
    expect(compareNodes(labelled, node("1")).differences).toMatchObject([{ key, a: "x", b: null }])
    expect(compareNodes(node("1"), node("1"), { balancingLabels: [key] }).similar).toBe(false)
    expect(indexSimilar([labelled, node("1"), labelled]).similarTo(0)).toEqual([2])
  })

  it("names a bad quantity with its node and field", () => {
    const bad = { ...node("16GB"), name: "web" }
    const message = 'Node "web", capacity.memory: "16GB" is not a quantity'
    expect(() => compareNodes(node("1"), bad)).toThrow(message)
    expect(() => indexSimilar([bad])).toThrow(message)
  })

  it("refuses bad options and positions", () => {
    expect(() => indexSimilar([], { provider: "gcp" as "gce" })).toThrow("generic, aws, gce, azure")
    expect(() => indexSimilar([], { ratios: { free: -1 } })).toThrow("ratios.free")
    expect(() => indexSimilar([], { extraIgnoredLabels: "role" as never })).toThrow("list of label keys")
    expect(() => indexSimilar([{}]).similarTo(1)).toThrow("no node at index 1")
  })

  it("takes a provider's rules as data", () => {
    const [a, b] = [node("1", { rack: "1" }), node("1", { rack: "2" })]
    expect(compareNodes(a, b, { provider: { ignoredLabels: ["rack"] } }).similar).toBe(true)
  })
})

describe("properties", () => {
  const some = (values: Record<string, string[]>) =>
    fc.record(Object.fromEntries(Object.entries(values).map(([k, v]) => [k, fc.constantFrom(...v)])), {
      requiredKeys: [],
    })
  const memory = fc.oneof(fc.integer({ min: 940, max: 1000 }).map(String), fc.constantFrom("0", "-5", "1k", "1m"))
  const parts = fc.record({
    labels: some({ agentpool: ["", "a", "b"], role: ["", "x"], lifecycle: ["a", "b"], [TYPE]: ["m"] }),
    capacity: some({ cpu: ["1", "1000m", "1000001u"] }),
    allocatable: some({ cpu: ["1", "960m", "940m"], "a.io/gpu": ["1"] }),
    requested: some({ cpu: ["10m", "2"], "a.io/gpu": ["0", "0.5"], other: ["1"] }),
  }) as fc.Arbitrary<Required<Omit<TemplateNode, "name">>>
  // Many nodes from few shapes, so that a good share of the pairs is similar or nearly so.
  const nodes = fc
    .tuple(fc.array(parts, { minLength: 1, maxLength: 3 }), fc.array(memory, { minLength: 2, maxLength: 10 }))
    .map(([shapes, sizes]) =>
      sizes.map((size, i): TemplateNode => {
        const shape = shapes[i % shapes.length]!
        return {
          ...shape,
          capacity: { ...shape.capacity, memory: size },
          allocatable: { memory: size, ...shape.allocatable },
        }
      }),
    )
  const ratio = fc.constantFrom(undefined, 0, 0.01, 0.02, 0.49, 1, 2)
  const options: fc.Arbitrary<SimilarityOptions> = fc.record({
    provider: fc.constantFrom("generic", "aws", "gce", "azure"),
    extraIgnoredLabels: fc.subarray(["role", TYPE]),
    ratios: fc.record({ memory: ratio, allocatable: ratio, free: ratio }),
    balancingLabels: fc.constantFrom([], [], [], [], ["role"], ["role", "agentpool"]),
  })

  it("the index agrees with pairwise comparison", () => {
    let similarPairs = 0
    const agrees = fc.property(nodes, options, (list, given) => {
      const index = indexSimilar(list, given)
      list.forEach((a, i) => {
        const expected = list.flatMap((b, j) => (i !== j && compareNodes(a, b, given).similar ? [j] : []))
        similarPairs += expected.length
        expect(index.similarTo(i)).toEqual(expected)
      })
    })
    fc.assert(agrees, { seed: 1, numRuns: 400 })
    expect(similarPairs).toBeGreaterThan(1000)
  })

  it("a suggested fix makes the two similar", () => {
    let fixes = 0
    const works = fc.property(nodes, options, ([a, b], given) => {
      const { fix } = compareNodes(a!, b!, given)
      if (!fix) return true
      fixes++
      const extraIgnoredLabels = [...given.extraIgnoredLabels!, ...(fix.extraIgnoredLabels ?? [])]
      return compareNodes(a!, b!, { ...given, ...fix, extraIgnoredLabels, ratios: { ...given.ratios, ...fix.ratios } })
        .similar
    })
    fc.assert(works, { seed: 1, numRuns: 1000 })
    expect(fixes).toBeGreaterThan(100)
  })
})
