/**
 * What the `fleetkit` command can do that the Promise API cannot.
 *
 * @module
 */
export { type ImportOptions, importSpecs } from "./import-specs.ts"
