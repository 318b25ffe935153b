import * as Schema from "effect/Schema"
import { Amount, Count, MarketName, Positive, schemaOf, Text, wholeNumber } from "../input/schemas.ts"
import type { CpuMaker } from "../model/catalog.ts"
import { type DistributionShape, NAMED_SHAPES } from "../model/distribution-shape.ts"
import type { Json } from "../model/json.ts"
import type { Decoded, FleetSpec, Unit } from "../model/spec.ts"
import type { Loss } from "../model/survival.ts"
import { NAME_FORM, NAME_PATTERN } from "./name.ts"

const required = <S extends Schema.Top>(schema: S, description: string) => schema.annotate({ description })
const optional = <S extends Schema.Top>(schema: S, description: string) =>
  Schema.optionalKey(required(schema, description))
const listOf = <S extends Schema.Top>(item: S, what: string) =>
  Schema.Array(item).check(Schema.isMinLength(1, { expected: `a list of one or more ${what}` }))

const Labels = Schema.Record(Schema.String, Schema.String)
// An empty match would select everything in the account.
const Match = Labels.check(Schema.isMinProperties(1, { expected: "a mapping of one or more tags" }))

export const LossSchema: Schema.Codec<Loss> = Schema.Literals(["zone", "pool"])
export const UnitSchema: Schema.Codec<Unit> = Schema.Literals(["instance", "vcpu", "memory-gib", "gpu"])

export const CpuMakerSchema: Schema.Codec<CpuMaker> = Schema.Literals([
  "intel",
  "amd",
  "aws",
  "ampere",
  "google",
  "nvidia",
])

export const ShapeSchema: Schema.Codec<DistributionShape> = Schema.Union([
  Schema.Literals(NAMED_SHAPES),
  Schema.Struct({
    native: required(Text, "The cloud's own word, passed through unchecked. Needs mode: maintain."),
  }).annotate({ expected: "{ native: WORD }" }),
])

const Capacity = Schema.Struct({
  total: required(Count, "All of the capacity, in units."),
  onDemand: optional(Count, "At least this much on-demand."),
  spot: optional(Count, "At least this much spot."),
  default: optional(MarketName, "The market for the remainder; on-demand when absent."),
  unit: optional(UnitSchema, "What one unit of capacity is; instance when absent."),
})

const WeightedType = Schema.Struct({
  type: required(Text, "The cloud's name for the machine type."),
  weight: optional(Positive, "The units that one machine counts for. It overrides capacity.unit."),
})

const bounds = { min: optional(Amount, "The least, inclusive."), max: optional(Amount, "The most, inclusive.") }

const Gpus = Schema.Struct({
  ...bounds,
  model: optional(
    Schema.Union([Text, listOf(Text, "models")]),
    "The model, matched exactly, such as L4, or a list of models.",
  ),
  maker: optional(
    Schema.Literals(["nvidia", "amd"]),
    "Who makes them. When absent, one maker while it lasts, NVIDIA first.",
  ),
  memoryGiB: optional(Schema.Struct(bounds), "The memory of each GPU, in GiB."),
})

const Requirements = Schema.Struct({
  vcpu: optional(Schema.Struct(bounds), "vCPUs for each machine."),
  memoryGiB: optional(Schema.Struct(bounds), "Memory for each machine, in GiB."),
  memoryPerVcpuGiB: optional(Schema.Struct(bounds), "Memory for each vCPU, in GiB."),
  generation: optional(Schema.Struct(bounds), "The number in the series' name: 6 for m6i.large, 2 for n2-standard-8."),
  cpuMakers: optional(
    listOf(CpuMakerSchema, "makers"),
    "Only types whose processors are sure to come from these makers.",
  ),
  localDiskGiB: optional(Schema.Struct(bounds), "The local disks that come with each machine, together, in GiB."),
  networkGbps: optional(Schema.Struct(bounds), "The bandwidth that each machine can keep up, in Gbps."),
  maxPricePercent: optional(
    Schema.Finite.check(Schema.isGreaterThanOrEqualTo(100, { expected: "a percentage of 100 or more, such as 120" })),
    "The most to pay for each unit, as a percentage of the cheapest match in the same market.",
  ),
  gpus: optional(Gpus, "GPUs for each machine."),
  arch: optional(Schema.Literals(["x86_64", "arm64"]), "The processor architecture; x86_64 when absent."),
  include: optional(listOf(Text, "names"), "Only types that match one of these names. * stands for any text."),
  exclude: optional(Schema.Array(Text), "No type that matches one of these names. * stands for any text."),
}).annotate({ expected: "a mapping of requirements" })

const Distribution = Schema.Struct({
  shape: optional(ShapeSchema, "How each market's capacity lies over zones; balanced when absent."),
  zones: optional(listOf(Text, "zones"), "Zone names, or AWS zone ids. Absent means every ordinary zone."),
  excludeZones: optional(Schema.Array(Text), "Zone names, or AWS zone ids, never to use."),
  minZones: optional(wholeNumber(1), "The fewest zones that the fleet's machines may lie in, whatever that costs."),
})

const Placement = Schema.Union([
  Schema.Struct({
    strategy: required(Schema.Literals(["cluster", "spread", "partition"]), "Makes a group that the fleet owns."),
    partitions: optional(wholeNumber(1), "For the partition strategy only; 2 when absent."),
  }),
  Schema.Struct({ id: required(Text, "Borrows the group with this id.") }),
  Schema.Struct({ name: required(Text, "Borrows the group with this name.") }),
  Schema.Struct({ match: required(Match, "Borrows the one group that has these tags.") }),
])

const OnDemand = Schema.Struct({
  strategy: optional(
    Schema.Literals(["lowest-price", "prioritized"]),
    "lowest-price (the default) is the exactly cheapest mix. prioritized follows the listed order.",
  ),
})

const Spot = Schema.Struct({
  strategy: optional(
    Schema.Literals([
      "price-capacity-optimized",
      "capacity-optimized",
      "capacity-optimized-prioritized",
      "diversified",
      "lowest-price",
    ]),
    "How spot pools are chosen; price-capacity-optimized when absent.",
  ),
  fallback: optional(Schema.Literal("on-demand"), "Takes on-demand machines for spot capacity that cannot be had."),
  maxPrice: optional(Positive, "The most to pay for spot, in USD an hour for each unit."),
})

const Limits = Schema.Struct({
  maxNodes: optional(Count, "The most machines."),
  maxHourlyUsd: optional(Amount, "The most USD an hour, at catalog prices. Refused where prices are unknown."),
  maxRemovals: optional(Count, "The most machines that one apply, roll or pass of keep may remove."),
})

const Share = Schema.String.check(
  Schema.isPattern(/^(100(\.0+)?|\d{1,2}(\.\d+)?) ?%$/u, { expected: "a share from 0% to 100%" }),
)
const UnitsOrShare = Schema.Union([Count, Share])

const Rollout = Schema.Struct({
  maxSurge: optional(UnitsOrShare, "How far the fleet may go over its total: units, or a share; 10% when absent."),
  maxUnavailable: optional(UnitsOrShare, "How far its ready capacity may go under the total; 0 when absent."),
  minReadySeconds: optional(Amount, "How long a machine must go on passing the readiness check; 0 when absent."),
  readyTimeoutSeconds: optional(Positive, "How long a machine may take to pass it; 900 when absent."),
  automatic: optional(Schema.Boolean, "Whether keep rolls machines that have drifted."),
})

const LaunchTemplate = Schema.Struct({
  id: optional(Text, "The template's id."),
  name: optional(Text, "The template's name."),
  version: optional(Schema.Union([wholeNumber(1), Schema.Literals(["$Latest", "$Default"])]), "$Default when absent."),
})

const Aws = Schema.Struct({
  launchTemplate: required(LaunchTemplate, "The launch template, by exactly one of id and name. It is never changed."),
  subnets: optional(
    Schema.Union([listOf(Text, "subnet ids"), Schema.Struct({ match: required(Match, "Tags that each subnet has.") })]),
    "Subnet ids, or tags to find them by. Absent means the template's own subnet, or else the default VPC.",
  ),
})

const Gcp = Schema.Struct({
  instanceTemplate: required(Text, "The instance template's name, path or URL. It is never changed."),
})

export const FleetSpecSchema: Schema.Codec<Decoded<FleetSpec>> = schemaOf<Decoded<FleetSpec>>()(
  Schema.Struct({
    version: optional(Schema.Literal(1), "The format's version; 1 when absent."),
    name: required(
      Schema.String.check(Schema.isPattern(NAME_PATTERN, { expected: NAME_FORM })),
      `With the owner, the fleet's identity: ${NAME_FORM}.`,
    ),
    mode: optional(
      Schema.Literals(["instant", "maintain"]),
      "instant (the default) launches plain machines and tops up when called. With maintain, the cloud's controller holds them.",
    ),
    capacity: required(Capacity, "How much, and in which markets."),
    machines: required(
      Schema.Union([listOf(Schema.Union([Text, WeightedType]), "machine types"), Requirements]),
      "A list of machine types, or requirements, which work on every cloud.",
    ),
    sameType: optional(Schema.Boolean, "Keeps the whole fleet, or each key, to one machine type."),
    survive: optional(LossSchema, "Leaves capacity.total after the loss of any one zone, or any one spot pool."),
    distribution: optional(Distribution, "How capacity lies over zones."),
    placement: optional(Placement, "A placement group to own or to borrow."),
    atomic: optional(Schema.Boolean, "Adds all of the missing capacity or none of it. Needs mode: instant."),
    onDemand: optional(OnDemand, "How on-demand machines are picked."),
    spot: optional(Spot, "How spot machines are picked."),
    reservations: optional(
      Schema.Union([Schema.Literal("use-first"), listOf(Text, "reservations")]),
      "use-first takes open capacity reservations before other on-demand capacity. A list names the ones to take.",
    ),
    limits: optional(Limits, "Bounds that hold throughout, fallback included."),
    rollout: optional(Rollout, "How fast machines are replaced."),
    maxAgeSeconds: optional(Positive, "A machine older than this is replaceable."),
    labels: optional(Labels, "Put on every machine. Keys that start with fleetkit- are reserved."),
    aws: optional(Aws, "What machines start from on AWS."),
    gcp: optional(Gcp, "What machines start from on Google Cloud."),
    extensions: optional(
      Schema.Record(Schema.String, Schema.Json),
      "Settings for third-party drivers, under each driver's cloud name.",
    ),
  }).annotate({ title: "Fleetkit fleet", description: "What a fleet should be." }),
)

/** The JSON Schema (draft 2020-12) of a spec file, for editors. Rules that span fields are left to `decodeSpec`. */
export function specJsonSchema(): Readonly<Record<string, Json>> {
  const { schema } = Schema.toJsonSchemaDocument(FleetSpecSchema, { onExcessProperty: "error" })
  const $schema = { type: "string", description: "Where an editor finds this schema. Fleetkit ignores it." }
  return {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    ...(schema as Record<string, Json>),
    properties: { $schema, ...(schema["properties"] as Record<string, Json>) },
  }
}
