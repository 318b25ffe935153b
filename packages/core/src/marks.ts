// The marks on cloud resources are a stored format: every later release must read what this one writes.
// On machines, keys and values keep to what both tags and labels allow.
import { fingerprint } from "./hash.ts"
import type { Labels } from "./model.ts"

export const MARKS_FORMAT = "1"

export const Mark = {
  format: "fleetkit-format",
  owner: "fleetkit-owner",
  fleet: "fleetkit-fleet",
  /** A hash of the user's template and labels. A machine with another one has drifted. */
  revision: "fleetkit-revision",
  /** What a machine counts for, so that `status` needs no spec. See `weights.ts`. */
  weight: "fleetkit-weight",
  /** On on-demand machines, and their group, that count toward spot. */
  fallback: "fleetkit-fallback",
  /** The derived template that a machine came from. */
  template: "fleetkit-template",

  // Plain machines only.
  epoch: "fleetkit-epoch",
  record: "fleetkit-record",
  key: "fleetkit-key",

  // Managed groups only.
  market: "fleetkit-market",
  span: "fleetkit-span",
  namedZones: "fleetkit-named-zones",
  network: "fleetkit-network",
  reservation: "fleetkit-reservation",
  onDemandStrategy: "fleetkit-on-demand-strategy",
  spotStrategy: "fleetkit-spot-strategy",

  /** In place of `fleet`, on a placement group that is a resource of its own. */
  placement: "fleetkit-placement",
} as const

export interface FleetRef {
  readonly owner: string
  readonly name: string
}

export function fleetSelector({ owner, name }: FleetRef): Labels {
  return { [Mark.owner]: owner, [Mark.fleet]: name }
}

export function fleetMarks(fleet: FleetRef): Labels {
  return { ...fleetSelector(fleet), [Mark.format]: MARKS_FORMAT }
}

export function hasLabels(labels: Labels, wanted: Labels): boolean {
  for (const key in wanted) if (labels[key] !== wanted[key]) return false
  return true
}

/** Keys are the caller's own text, so only their hash goes to the cloud. */
export function keyMark(key: string): string {
  return fingerprint(key, 32)
}

/** At most 45 characters. The hash keeps owners, and names that were cut short, apart. */
export function resourceName(fleet: FleetRef, suffix: string): string {
  const readable = fleet.name.slice(0, 20).replace(/-+$/, "")
  return `fk-${readable}-${fingerprint([fleet.owner, fleet.name], 8)}-${suffix.replaceAll("-", "").slice(0, 12)}`
}
