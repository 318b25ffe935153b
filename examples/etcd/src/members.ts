import { type Fleetkit, type FleetSpec, formatPlan, type Node } from "fleetkit"

/** Launches the members that are missing, and returns them all with their addresses. Running ones stay as they are. */
export async function ensureMembers(kit: Fleetkit, spec: FleetSpec): Promise<readonly Node[]> {
  const plan = await kit.plan(spec)
  console.log(formatPlan(plan))

  // Given a plan, apply never removes more than it showed.
  const { nodes, shortfall, refusals } = await kit.apply(plan)
  if (shortfall > 0) throw new Error(`${shortfall} members are missing. Run again later. ${refusals[0]?.message ?? ""}`)

  const members = await kit.waitForAddresses(
    spec.name,
    nodes.map(({ id }) => id),
  )
  const running = members.filter(({ state }) => state === "running")
  if (running.length < spec.capacity.total) throw new Error(`Only ${running.length} members are running. Run again.`)
  return running.toSorted((a, b) => a.id.localeCompare(b.id))
}

/** The value of etcd's `--initial-cluster`. */
export function initialCluster(members: readonly Node[]): string {
  return members.map(({ id, privateAddress }) => `${id}=https://${privateAddress}:2380`).join(",")
}
