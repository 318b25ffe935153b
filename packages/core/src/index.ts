/**
 * The Promise API.
 *
 * @module fleetkit
 */
export { createFleetkit } from "./api/promise.ts"
export type * from "./api/promise-types.ts"
export type * from "./api/types.ts"
export type * from "./catalog/types.ts"
export type { Driver } from "./driver/driver.ts"
export { type ErrorDetails, type ErrorTag, FleetkitError, type Problem } from "./errors.ts"
export { folderJournal } from "./journal/folder.ts"
export { type Journal, type JournalEntry, memoryJournal } from "./journal/journal.ts"
export type { Json, Labels, Market, Node, NodePlacement, NodeState, PlacementGroup, Refusal, Scope } from "./model.ts"
export type * from "./plan/types.ts"
export type { Clock } from "./runtime/clock.ts"
export type { RetryOptions } from "./runtime/retry.ts"
export type { Telemetry, TelemetryMeter, TelemetrySpan, TelemetryTracer } from "./runtime/telemetry.ts"
export type * from "./spec/cloud-blocks.ts"
export type * from "./spec/types.ts"
export { decodeCatalog, readCatalog } from "./catalog/decode.ts"
export { decodePlan } from "./plan/decode.ts"
export { formatReport, formatStatus } from "./render/fleet.ts"
export { formatPlan } from "./render/plan.ts"
export type { FormatOptions } from "./render/style.ts"
export { decodeSpec, parseSpec, readSpec } from "./spec/decode.ts"
export { specJsonSchema } from "./spec/schema.ts"
export type {
  Difference,
  ProviderName,
  ProviderRules,
  Ratios,
  SimilarityFix,
  SimilarityOptions,
  TemplateNode,
} from "@fleetkit/kernel"
export { type KubernetesListing, readKubernetesNodes } from "./node-groups/kubernetes.ts"
export type { NodeGroupDrainHook, NodeGroups } from "./node-groups/promise.ts"
export { explainNodeGroups } from "./node-groups/sets.ts"
export type * from "./node-groups/types.ts"
export type { ImportedFleet, ImportResult } from "./import/translation.ts"
