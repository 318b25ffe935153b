/**
 * The Google Cloud driver.
 *
 * @module fleetkit/gcp
 */
export { gcp } from "./driver.ts"
export type { GcpAuth, GcpOptions } from "./options.ts"
export type * from "./requests.ts"
export type { GcpSeries } from "./series.ts"
export { gcsJournal, type GcsJournalOptions, type GcsStorage } from "./journal/gcs.ts"
