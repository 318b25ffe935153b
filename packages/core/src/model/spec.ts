import type { CpuMaker, GpuMaker } from "./catalog.ts"
import type { AwsBlock, GcpBlock } from "./cloud-blocks.ts"
import type { Distribution } from "./distribution-shape.ts"
import type { Json } from "./json.ts"
import type { Labels, Market } from "./machine.ts"
import type { Placement } from "./placement-group.ts"
import type { Loss } from "./survival.ts"

/**
 * What a fleet should be. The same shape in code, YAML and JSON.
 *
 * @example
 * ```ts
 * import type { FleetSpec } from "fleetkit"
 *
 * export const pool: FleetSpec = {
 *   name: "pool",
 *   capacity: { total: 1000, onDemand: 200, default: "spot", unit: "vcpu" },
 *   machines: { vcpu: { min: 8, max: 32 } },
 *   distribution: { shape: "even" },
 *   aws: { launchTemplate: { name: "base" } },
 *   gcp: { instanceTemplate: "base" },
 * }
 * ```
 */
export interface FleetSpec {
  /** The format's version; 1 when absent. */
  readonly version?: 1 | undefined
  /** With the client's `owner`, the fleet's identity: 1 to 40 lower-case letters, digits and `-`, starting with a letter. */
  readonly name: string
  /** `instant` (the default) launches plain machines and tops up when called. With `maintain`, the cloud's controller holds them. */
  readonly mode?: Mode | undefined
  /** How much, and in which markets. */
  readonly capacity: Capacity
  /** A list of machine types, or requirements, which work on every cloud. */
  readonly machines: readonly (string | WeightedType)[] | Requirements
  /** Keeps the whole fleet, or each key, to one machine type: that of its running machines, or else the best. */
  readonly sameType?: boolean | undefined
  /** Leaves `capacity.total` after the loss of any one zone, or any one spot pool. The extra is bought in the default market. */
  readonly survive?: Loss | undefined
  /** How capacity lies over zones. */
  readonly distribution?: Distribution | undefined
  /** A placement group to own or to borrow. */
  readonly placement?: Placement | undefined
  /** Add all of the missing capacity or none of it. `instant` only. */
  readonly atomic?: boolean | undefined
  /** How on-demand machines are picked. */
  readonly onDemand?: OnDemandOptions | undefined
  /** How spot machines are picked. */
  readonly spot?: SpotOptions | undefined
  /** `use-first` takes open capacity reservations before other on-demand capacity. A list names the ones to take. */
  readonly reservations?: "use-first" | readonly string[] | undefined
  /** Bounds that hold throughout, fallback included. */
  readonly limits?: Limits | undefined
  /** How fast machines are replaced, by `roll` and `keep`, and by an `apply` that must replace some. */
  readonly rollout?: Rollout | undefined
  /** A machine older than this is replaceable. */
  readonly maxAgeSeconds?: number | undefined
  /** Put on every machine. Keys that start with `fleetkit-` are reserved. */
  readonly labels?: Labels | undefined
  /** Settings for third-party drivers, under each driver's `cloud` name. */
  readonly extensions?: Readonly<Record<string, Json>> | undefined
  /** For the AWS driver. A spec may hold a block for each cloud, and a driver reads only its own. */
  readonly aws?: AwsBlock | undefined
  /** For the Google Cloud driver. */
  readonly gcp?: GcpBlock | undefined
}

/** Who holds a fleet's machines between applies: nobody, or the cloud's controller. */
export type Mode = "instant" | "maintain"

/** What one unit of capacity is. */
export type Unit = "instance" | "vcpu" | "memory-gib" | "gpu"

/** A fleet's size, in whole units. */
export interface Capacity {
  /** All of it. */
  readonly total: number
  /** At least this much on-demand. */
  readonly onDemand?: number | undefined
  /** At least this much spot. */
  readonly spot?: number | undefined
  /** The market for the remainder; `on-demand` when absent. */
  readonly default?: Market | undefined
  /** `instance` when absent. */
  readonly unit?: Unit | undefined
}

/** A listed machine type. */
export interface WeightedType {
  /** The cloud's name for it. */
  readonly type: string
  /** The units that one machine counts for. It overrides `capacity.unit`. */
  readonly weight?: number | undefined
}

/** Inclusive bounds. */
export interface Bounds {
  /** The least. */
  readonly min?: number | undefined
  /** The most. */
  readonly max?: number | undefined
}

/** GPUs for each machine. */
export interface GpuRequirement extends Bounds {
  /** The model, matched exactly, such as `L4`, or a list of models. */
  readonly model?: string | readonly string[] | undefined
  /** Who makes them. When absent, a fleet keeps to one maker while that lasts, NVIDIA first. */
  readonly maker?: GpuMaker | undefined
  /** The memory of each GPU. */
  readonly memoryGiB?: Bounds | undefined
}

/**
 * Machines by what they have. Arm, GPU, other accelerator, HPC, burstable and bare-metal types are left out unless
 * `arch`, `gpus` or `include` asks for them. Obsolete series are the last resort.
 */
export interface Requirements {
  /** vCPUs for each machine. */
  readonly vcpu?: Bounds | undefined
  /** Memory for each machine. */
  readonly memoryGiB?: Bounds | undefined
  /** Memory for each vCPU. */
  readonly memoryPerVcpuGiB?: Bounds | undefined
  /** The number in the series' name: 6 for `m6i.large`, and 2 for `n2-standard-8`. */
  readonly generation?: Bounds | undefined
  /** Only types whose processors are sure to come from these makers. */
  readonly cpuMakers?: readonly CpuMaker[] | undefined
  /** The local disks that come with each machine, together. */
  readonly localDiskGiB?: Bounds | undefined
  /** The bandwidth that each machine can keep up. */
  readonly networkGbps?: Bounds | undefined
  /** The most to pay for each unit, as a percentage of the cheapest match in the same market. At least 100. */
  readonly maxPricePercent?: number | undefined
  /** GPUs for each machine. */
  readonly gpus?: GpuRequirement | undefined
  /** `x86_64` when absent. One image has one architecture. */
  readonly arch?: "x86_64" | "arm64" | undefined
  /** Only types that match one of these names. `*` stands for any text. */
  readonly include?: readonly string[] | undefined
  /** No type that matches one of these names. `*` stands for any text. */
  readonly exclude?: readonly string[] | undefined
}

/** How on-demand machines are picked. */
export interface OnDemandOptions {
  /** `lowest-price` (the default) is the exactly cheapest mix. `prioritized` follows the listed order. */
  readonly strategy?: "lowest-price" | "prioritized" | undefined
}

/** How spot pools are chosen. */
export type SpotStrategy =
  | "price-capacity-optimized"
  | "capacity-optimized"
  | "capacity-optimized-prioritized"
  | "diversified"
  | "lowest-price"

/** How spot machines are picked. */
export interface SpotOptions {
  /** `price-capacity-optimized` when absent. */
  readonly strategy?: SpotStrategy | undefined
  /** Take on-demand machines for the spot capacity that cannot be had. */
  readonly fallback?: "on-demand" | undefined
  /** The most to pay for spot, in USD an hour for each unit. */
  readonly maxPrice?: number | undefined
}

/** Bounds on a fleet. Acquired machines count toward them. */
export interface Limits {
  /** The most machines. */
  readonly maxNodes?: number | undefined
  /** The most USD an hour, at catalog prices. Refused where prices are unknown. */
  readonly maxHourlyUsd?: number | undefined
  /** The most machines that one apply, roll or pass of `keep` may remove. */
  readonly maxRemovals?: number | undefined
}

/** The budget for replacing machines. An amount above 0 admits at least one machine. */
export interface Rollout {
  /** How far the fleet may go over its total: units, or a share such as `"10%"` (the default), which rounds up. */
  readonly maxSurge?: number | string | undefined
  /** How far its ready capacity may go under the total: units, or a share, which rounds down. 0 when absent. */
  readonly maxUnavailable?: number | string | undefined
  /** How long a machine must go on passing the readiness check before it counts as ready; 0 when absent. */
  readonly minReadySeconds?: number | undefined
  /** How long a machine may take to pass it; 900 when absent. */
  readonly readyTimeoutSeconds?: number | undefined
  /** Whether `keep` rolls machines that have drifted. */
  readonly automatic?: boolean | undefined
}
/** An input as Fleetkit gives it back. An optional field of an input may be `undefined`; here it is absent instead. */
export type Decoded<Input> = Input extends readonly (infer Item)[]
  ? readonly Decoded<Item>[]
  : Input extends object
    ? { readonly [Field in keyof Input]: Decoded<Exclude<Input[Field], undefined>> }
    : Input
