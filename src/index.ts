/**
 * The Promise API.
 *
 * @module fleetkit
 */
export * from "@fleetkit/core"
export { type ImportOptions, importSpecs } from "@fleetkit/cli"
