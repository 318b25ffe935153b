import type { MachineType } from "@fleetkit/core"
import type { TypeTraits } from "@fleetkit/core/driver"

// By the letters that start a type's name. Every other series draws on the standard quota.
const QUOTA_FAMILIES = new Map([
  ["g", "g-and-vt"],
  ["gr", "g-and-vt"],
  ["vt", "g-and-vt"],
  ["u", "high-memory"],
  ...["dl", "f", "hpc", "inf", "mac", "p", "trn", "x"].map((series) => [series, series] as const),
])

const CATEGORIES = new Map<string, TypeTraits["category"]>([
  ["hpc", "hpc"],
  ...["m", "t", "a"].map((series) => [series, "general"] as const),
  ...["dl", "f", "inf", "trn", "vt"].map((series) => [series, "accelerator"] as const),
])

export function traits({ name }: MachineType): TypeTraits {
  const category = name.includes(".metal") ? "bare-metal" : (CATEGORIES.get(seriesOf(name)) ?? "specialised")
  return { category, families: [quotaFamily(name)] }
}

/** The class of types whose vCPUs share one quota in each market. */
export function quotaFamily(type: string): string {
  return QUOTA_FAMILIES.get(seriesOf(type)) ?? "standard"
}

function seriesOf(type: string): string {
  return /^[a-z]*/.exec(type)?.[0] ?? ""
}
