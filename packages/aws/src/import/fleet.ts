// An EC2 Fleet's settings. Terraform's are the API's in another letter case, so one translation reads both.
import type { Capacity, LaunchTemplateRef, Market, Mode, Placement } from "@fleetkit/core"
import { type DraftSpec, type Setting, toLabels, toName } from "@fleetkit/core/internal"
import { distinct, machinesOf, maxPriceOf, placementOf, zonesOf } from "./overrides.ts"

/** What is known of a fleet's launch template. */
export interface Template {
  readonly ref: LaunchTemplateRef
  readonly instanceType?: string | undefined
  readonly placement?: Placement | undefined
  readonly inCluster?: boolean
}

/** The input of `aws ec2 create-fleet --cli-input-json`. */
export function fromRequest(request: Setting, fileName: string): DraftSpec | undefined {
  if (!request.get("LaunchTemplateConfigs").given && !request.get("TargetCapacitySpecification").given) return undefined
  request.ignore("ClientToken", "DryRun")
  const tagsOn = (resource: string) =>
    request
      .get("TagSpecifications")
      .items()
      .filter((tags) => tags.get("ResourceType").word() === resource)
      .flatMap((tags) => tags.get("Tags").items())
      .map((tag) => [tag.get("Key").text() ?? "", tag.get("Value")] as const)
  const name = nameFrom(tagsOn("fleet")) ?? fileName.replace(/^.*[/\\]/u, "").replace(/\.\w+$/u, "")
  return { ...translateFleet(request, toName(name), templateAsNamed), labels: toLabels(tagsOn("instance")) }
}

/** The `Name` tag. A fleet's own tags never reach its machines, so the others do not become labels. */
export function nameFrom(fleetTags: readonly (readonly [string, Setting])[]): string | undefined {
  let name: string | undefined
  for (const [key, value] of fleetTags) {
    if (key === "Name" && typeof value.raw === "string") name = value.text()
    else value.drop("it tags the fleet itself; add it to labels to tag the machines")
  }
  return name
}

export function templateAsNamed(specification: Setting): Template {
  const id = specification.get("LaunchTemplateId").text()
  const name = specification.get("LaunchTemplateName").text()
  if (id !== undefined) return { ref: { id } }
  return name === undefined ? specification.fail("names no launch template") : { ref: { name } }
}

export function translateFleet(
  fleet: Setting,
  name: string,
  findTemplate: (specification: Setting) => Template,
): DraftSpec {
  const configs = fleet.get("LaunchTemplateConfigs", "launch_template_config")
  const template = templateOf(configs, findTemplate)
  const overrides = configs.items().flatMap((config) => config.get("Overrides", "override").items())
  const mode = modeOf(fleet)
  const capacity = capacityOf(fleet.get("TargetCapacitySpecification"))
  const [onDemand, spot] = [fleet.get("OnDemandOptions"), fleet.get("SpotOptions")]
  const onDemandStrategy = onDemand.get("AllocationStrategy").oneOf(["lowest-price", "prioritized"])
  const spotStrategy = spot.get("AllocationStrategy").oneOf(SPOT_STRATEGIES)
  const reservations = onDemand
    .get("CapacityReservationOptions")
    .get("UsageStrategy")
    .oneOf(["use-capacity-reservations-first"])
  const prioritized = onDemandStrategy === "prioritized" || spotStrategy === "capacity-optimized-prioritized"
  const oneZone = [onDemand, spot].map((options) => options.get("SingleAvailabilityZone").flag()).includes(true)
  const maxPrice = maxPriceOf(overrides)
  noteDifferences(fleet, [onDemand, spot])
  return {
    name,
    mode,
    capacity,
    machines: machinesOf(configs, overrides, { prioritized, templateType: template.instanceType }),
    distribution: { shape: oneZone || template.inCluster ? "any-single-zone" : "any", zones: zonesOf(overrides) },
    placement: placementOf(overrides) ?? template.placement,
    atomic: isAtomic([onDemand, spot], mode, capacity) || undefined,
    onDemand: { strategy: onDemandStrategy },
    // EC2's default differs from Fleetkit's, so it is written out.
    spot: {
      strategy: spotStrategy ?? (usesSpot(capacity) ? "lowest-price" : undefined),
      maxPrice: maxPrice && maxPrice * (capacity.unit === "memory-gib" ? 1024 : 1),
    },
    reservations: reservations && "use-first",
    aws: {
      launchTemplate: template.ref,
      subnets: distinct(
        overrides.flatMap(
          (override) =>
            override
              .get("SubnetId")
              .text()
              ?.split(/\s*,\s*/u) ?? [],
        ),
      ),
    },
  }
}

const SPOT_STRATEGIES = [
  "price-capacity-optimized",
  "capacity-optimized",
  "capacity-optimized-prioritized",
  "diversified",
  "lowest-price",
] as const

const usesSpot = ({ spot = 0, default: rest }: Capacity): boolean => spot > 0 || rest === "spot"

function modeOf(fleet: Setting): Mode {
  const type = fleet.get("Type").oneOf(["instant", "maintain", "request"]) ?? "maintain"
  if (type !== "request") return type
  fleet.get("Type").note("request became instant, which also launches once, but does not wait for capacity to appear")
  return "instant"
}

function templateOf(configs: Setting, findTemplate: (specification: Setting) => Template): Template {
  const [first, ...others] = configs.items().map((config) => {
    const specification = config.get("LaunchTemplateSpecification")
    const template = findTemplate(specification)
    const version = versionOf(specification.get("Version"))
    return { ...template, ref: { ...template.ref, ...(version && { version }) }, specification }
  })
  if (!first) return configs.fail("is missing; a fleet needs a launch template")
  for (const { ref, specification } of others) {
    if (JSON.stringify(ref) === JSON.stringify(first.ref)) continue
    specification.drop("a spec has one launch template, so these types now launch from the first")
  }
  return first
}

function versionOf(version: Setting): LaunchTemplateRef["version"] {
  if (version.pending) {
    version.drop(`${version.pending}, so the spec follows $Latest`)
    return "$Latest"
  }
  return typeof version.raw === "string" && version.raw.startsWith("$")
    ? version.oneOf(["$Latest", "$Default"])
    : version.number()
}

function capacityOf(target: Setting): Capacity {
  const unit = target.get("TargetCapacityUnitType").oneOf(["units", "vcpu", "memory-mib"])
  const amountOf = (name: string) => {
    const value = target.get(name).number()
    if (!value || unit !== "memory-mib") return value
    if (value % 1024 !== 0) target.get(name).note(`${value} MiB is rounded up to a whole GiB`)
    return Math.ceil(value / 1024)
  }
  const total = amountOf("TotalTargetCapacity") ?? target.get("TotalTargetCapacity").fail("is missing")
  const [onDemand, spot] = [amountOf("OnDemandTargetCapacity"), amountOf("SpotTargetCapacity")]
  const rest: Market | undefined = target.get("DefaultTargetCapacityType").oneOf(["on-demand", "spot"])
  const remainder = total - (onDemand ?? 0) - (spot ?? 0)
  if (!rest && remainder > 0)
    target.get("DefaultTargetCapacityType").note(`is missing, so the remaining capacity of ${remainder} is on-demand`)
  return {
    total,
    ...(onDemand && { onDemand }),
    ...(spot && { spot }),
    ...(rest && { default: rest }),
    ...(unit && unit !== "units" && { unit: unit === "vcpu" ? unit : "memory-gib" }),
  }
}

function isAtomic(markets: readonly Setting[], mode: Mode, { total }: Capacity): boolean {
  const minimums = markets.map((options) => options.get("MinTargetCapacity")).filter((minimum) => minimum.number())
  if (mode === "instant" && minimums.some((minimum) => minimum.number() === total)) return true
  for (const minimum of minimums) minimum.drop("atomic asks for all of the capacity, not a part")
  return false
}

function noteDifferences(fleet: Setting, markets: readonly Setting[]): void {
  const excess = fleet.get("ExcessCapacityTerminationPolicy")
  if (excess.word() === "notermination") excess.drop("a shrink removes machines; a drain hook can keep the busy ones")
  for (const options of markets) {
    options.get("MaxTotalPrice").drop("limits.maxHourlyUsd is the nearest, and covers both markets at catalog prices")
    const interruption = options.get("InstanceInterruptionBehavior")
    if ((interruption.word() ?? "terminate") !== "terminate")
      interruption.drop("interrupted spot machines are terminated")
    const pools = options.get("InstancePoolsToUseCount")
    if ((pools.number() ?? 1) > 1) pools.drop("use the diversified strategy to spread over pools")
  }
}
