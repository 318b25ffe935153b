import { readdirSync } from "node:fs"
import { type FleetSpec, type Market, readSpec } from "@fleetkit/core"
import type { Cloud } from "@fleetkit/testing"

const SPECS = new URL("../../specs/", import.meta.url)

/** One thing to ask for: the fleet at a size, or its destruction. */
export interface Phase {
  readonly name: string
  readonly spec: FleetSpec
  readonly destroy?: true
}

/** A reference spec in one mode on one cloud, and the life to put it through. */
export interface Subject {
  readonly name: string
  readonly cloud: Cloud
  readonly phases: readonly Phase[]
}

export function targetsOf({ capacity }: FleetSpec): Record<Market, number> {
  const targets = { "on-demand": capacity.onDemand ?? 0, spot: capacity.spot ?? 0 }
  targets[capacity.default ?? "on-demand"] += capacity.total - targets["on-demand"] - targets.spot
  return targets
}

function scaled(spec: FleetSpec, share: number): FleetSpec {
  const targets = targetsOf(spec)
  const [onDemand, spot] = [Math.round(targets["on-demand"] * share), Math.round(targets.spot * share)]
  return { ...spec, capacity: { ...spec.capacity, total: onDemand + spot, onDemand, spot } }
}

/** 0, N, 3/5 of N, N, 0, N, 0. For the five machines of `etcd.yaml` that is 5, 3, 5. */
function lifeOf(spec: FleetSpec): Phase[] {
  return [
    { name: "create", spec },
    { name: "shrink", spec: scaled(spec, 3 / 5) },
    { name: "grow", spec },
    { name: "destroy", spec, destroy: true },
    { name: "create again", spec },
    { name: "destroy again", spec, destroy: true },
  ]
}

/** Every reference spec, on each cloud that it has a block for, in each mode that it can run in. */
export async function loadSubjects(): Promise<Subject[]> {
  const files = readdirSync(SPECS).filter((file) => file.endsWith(".yaml"))
  const subjects = files.map(async (file) => {
    const spec = await readSpec(new URL(file, SPECS).pathname)
    const modes = spec.atomic ? (["instant"] as const) : (["instant", "maintain"] as const)
    return (["aws", "gcp"] as const)
      .filter((cloud) => spec[cloud])
      .flatMap((cloud) =>
        modes.map((mode) => ({ name: `${file} ${mode} on ${cloud}`, cloud, phases: lifeOf({ ...spec, mode }) })),
      )
  })
  return (await Promise.all(subjects)).flat()
}
