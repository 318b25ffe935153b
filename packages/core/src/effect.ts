/**
 * The Effect API, which is the implementation. Specs, plans, reports and errors are those of `fleetkit`.
 *
 * @module fleetkit/effect
 */
export { Fleetkit, type FleetkitService } from "./api/service.ts"
export type { ChangeEffectOptions, DrainEffect } from "./apply/run.ts"
export type { NodeGroupDrainEffect } from "./node-groups/run.ts"
export type { NodeGroupsService } from "./node-groups/service.ts"
export type { PlacementGroupsService } from "./placement/service.ts"
