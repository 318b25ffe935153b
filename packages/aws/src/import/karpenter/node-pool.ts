// A Karpenter NodePool, v1 or v1beta1.
import { type DraftSpec, type FileContext, type Format, nameOf, PLACEHOLDER, printable } from "@fleetkit/core/internal"
import { type Setting, shellWord, show } from "@fleetkit/core/internal"
import { parseQuantity } from "@fleetkit/kernel"
import { distinct } from "../overrides.ts"
import { type Constraint, Constraints, WIDER } from "./constraints.ts"
import { maxAgeOf, rolloutOf } from "./disruption.ts"
import { machinesOf } from "./machines.ts"
import { ignoreEnvelope, nodeClassOf } from "./node-class.ts"

export const nodePool: Format = {
  identify(object) {
    const [kind, version] = [object.get("kind").raw, object.get("apiVersion").raw]
    const isKarpenter = typeof version === "string" && version.startsWith("karpenter.sh/")
    if (!isKarpenter || (kind !== "NodePool" && kind !== "Provisioner")) return undefined
    return printable(object.get("metadata").get("name").text() ?? kind)
  },
  translate: fromNodePool,
}

function fromNodePool(pool: Setting, file: FileContext): DraftSpec {
  const version = pool.get("apiVersion")
  if (version.raw !== "karpenter.sh/v1" && version.raw !== "karpenter.sh/v1beta1")
    version.fail(`only NodePools of v1 and v1beta1 are read, not ${show(version.raw)}`)
  ignoreEnvelope(pool)
  const named = pool.get("metadata").get("name")
  const name = named.text() ?? named.fail("is missing")
  const [spec, claim] = [pool.get("spec"), pool.get("spec").get("template").get("spec")]
  const constraints = new Constraints(claim.get("requirements"))
  const markets = marketsOf(constraints.take("karpenter.sh/capacity-type"), claim.get("requirements"))
  const machines = machinesOf(constraints)
  const zones = zonesOf(constraints)
  const system = constraints.take("kubernetes.io/os")
  if (!system.allows("linux")) system.drop("the launch template's image decides it, and prices are for Linux")
  constraints.dropRest()
  claim
    .get("requirements")
    .note(
      "Fleetkit also leaves out Arm, burstable, bare-metal, GPU and HPC types unless arch, gpus or include asks for them",
    )
  const { subnets, labels, reservations } = nodeClassOf(claim.get("nodeClassRef"), file, markets.reserved)
  if (markets.spot && reservations.length > 0)
    claim.get("requirements").note("reservations count toward on-demand, so set capacity.onDemand to fill them")
  const size = sizeOf(pool, markets)
  const draft = {
    name: nameOf(named, name),
    mode: "instant",
    capacity: { total: 0, ...size, default: markets.spot ? "spot" : undefined },
    machines,
    distribution: { shape: "any", ...zones },
    spot: { fallback: markets.spot && markets.onDemand ? "on-demand" : undefined },
    reservations,
    rollout: rolloutOf(spec.get("disruption"), size),
    maxAgeSeconds: maxAgeOf(claim, spec.get("disruption")),
    limits: { maxNodes: countOf(spec.get("limits").get("nodes")), maxRemovals: size ? undefined : 0 },
    labels,
    aws: { launchTemplate: { name: PLACEHOLDER }, subnets },
  }
  noteDifferences(spec, claim)
  noteCutOver(pool, name)
  return draft
}

interface Markets {
  readonly spot: boolean
  readonly onDemand: boolean
  readonly reserved: boolean
}

function marketsOf(constraint: Constraint, requirements: Setting): Markets {
  constraint.expect(/^(?:spot|on-demand|reserved)$/u, "spot, on-demand or reserved")
  const [spot, onDemand, reserved] = [
    constraint.allows("spot"),
    constraint.allows("on-demand"),
    constraint.allows("reserved"),
  ]
  if (!spot && !onDemand && !reserved) constraint.refuse()
  if (!constraint.given) requirements.note("with no capacity type, Karpenter takes spot first, and so does the spec")
  if (reserved && !spot && !onDemand) constraint.drop("once the reservations are full, on-demand machines are bought")
  return { spot, onDemand, reserved }
}

function zonesOf(constraints: Constraints): { zones: string[] | undefined; excludeZones: string[] } {
  const labels = [constraints.take("topology.kubernetes.io/zone"), constraints.take("topology.k8s.aws/zone-id")]
  const listing = labels.find((label) => label.listed())
  const others = labels.filter((label) => label !== listing)
  for (const label of others) label.drop(WIDER, ["In"])
  return { zones: listing?.listed(), excludeZones: distinct(others.flatMap((label) => label.excluded())) }
}

/** A static pool's replicas, or else what the pool runs. Its limits are no target: they are often far above its use. */
function sizeOf(pool: Setting, markets: Markets): { readonly total: number; readonly unit?: "vcpu" } | undefined {
  const [replicas, running] = [pool.get("spec").get("replicas"), pool.get("status").get("resources").get("cpu")]
  const size = replicas.given
    ? { total: countOf(replicas)! }
    : countOf(running)
      ? { total: countOf(running)!, unit: "vcpu" as const }
      : undefined
  if (!size) {
    const guard =
      "limits.maxRemovals is 0 so that no apply empties the fleet meanwhile; set the total, and then remove it"
    pool.get("spec").note(`a NodePool has no target, so capacity.total is 0, and ${guard}`)
    return undefined
  }
  if (size.unit)
    running.note(`a NodePool has no target, so capacity.total is the ${size.total} vCPUs that it was running`)
  if (markets.spot && markets.onDemand)
    pool
      .get("spec")
      .note("all of the capacity is spot; set capacity.onDemand to keep on-demand machines that you adopt")
  return size
}

/** Kubernetes prints 1000 as `1k`. */
function countOf(setting: Setting): number | undefined {
  const text = setting.text()
  if (text === undefined) return undefined
  try {
    return Math.ceil(Number(parseQuantity(text).milli) / 1000)
  } catch {
    return setting.fail(`expected a quantity, such as 100 or 1k, but found ${show(text)}`)
  }
}

function noteDifferences(spec: Setting, claim: Setting): void {
  for (const [resource, limit] of spec.get("limits").entries())
    if (resource !== "nodes") limit.drop("a fleet does not grow by itself; keep capacity.total within it")
  const [metadata, disruption] = [spec.get("template").get("metadata"), spec.get("disruption")]
  for (const setting of [
    metadata.get("labels"),
    metadata.get("annotations"),
    claim.get("taints"),
    claim.get("startupTaints"),
    claim.get("kubelet"),
  ])
    if (setting.on) setting.drop("it sets up the Kubernetes node, which is the job of the launch template's user data")
  disruption.dropEach(
    ["consolidationPolicy", "consolidateAfter"],
    "Fleetkit does not watch pods, and never consolidates",
  )
  claim.dropEach(["terminationGracePeriod"], "Fleetkit does not drain nodes; a drain hook can")
  spec.dropEach(["weight"], "fleets do not compete for pods")
}

/** Karpenter has no call that lets go of a node, and it ends a machine with its tags that it has no claim for. */
function noteCutOver(pool: Setting, name: string): void {
  const nodes = `kubectl get nodes -o custom-columns=ID:.spec.providerID -l ${shellWord(`karpenter.sh/nodepool=${name}`)}`
  pool.note("a fleet does not grow for pending pods, and a lost machine is replaced by keep, or at the next apply")
  pool.note(
    `to cut over, apply the spec at full size, see its nodes join, and then drain and end the pool's: kubectl delete nodepool ${shellWord(name)}`,
  )
  pool.note(
    `to keep them instead, stop Karpenter for good, since it cannot let go of a node, and list their ids: ${nodes}`,
  )
  pool.note("then adopt them before any apply, which would launch others: fleetkit adopt SPEC --id ID ...")
}
