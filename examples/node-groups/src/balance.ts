import type { Fleetkit, ScaleReport, ScaleRequest } from "fleetkit"

/** Brings the largest set of similar groups to a total, adding to the smallest groups first. */
export async function balance(kit: Fleetkit, request: ScaleRequest): Promise<ScaleReport> {
  const plan = await kit.nodeGroups.plan(request)
  for (const { id, reason } of plan.leftOut) console.log(`${id} is left out: ${reason}`)
  for (const warning of plan.warnings) console.warn(warning)

  // With no `drain` hook, a plan that would remove a machine is refused.
  const report = await kit.nodeGroups.scale(plan)
  for (const { id, from, size, running } of report.groups) console.log(`${id}: ${from} -> ${size}, ${running} running`)
  for (const { group, code, message } of report.failures) console.warn(`${group} cannot launch: ${code}: ${message}`)
  return report
}
