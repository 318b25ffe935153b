import type { Change, Operations } from "./operations.ts"
import type { Scope } from "./links.ts"
import type { Project } from "./project.ts"

export type ScopeKind = "global" | "regions" | "zones"

/** A request, as a route sees it. */
export interface Call {
  readonly project: Project
  readonly operations: Operations
  readonly scope: Scope
  /** The resource's name, or nothing when the call is to a collection. */
  readonly name: string
  /** The resource's path from its scope. */
  readonly path: string
  readonly query: URLSearchParams
  readonly headers: Headers
  readonly body: object
}

/** One method of the API. A write's result becomes an operation. */
export type Route = {
  /** The verb and the path after the scope, with `*` for a name: `POST instances/bulkInsert`. */
  readonly on: string
  /** The API's name for the method in each scope that has it. `project` is for paths with no scope. */
  readonly actions: Partial<Record<ScopeKind | "project", string>>
} & ({ readonly read: (call: Call) => object } | { readonly write: (call: Call) => Change })

/** Names a method after the API resource that has it in each scope. */
export const actionsOf =
  (resources: Partial<Record<ScopeKind, string>>) =>
  (method: string): Route["actions"] =>
    Object.fromEntries(Object.entries(resources).map(([kind, resource]) => [kind, `${resource}.${method}`]))
