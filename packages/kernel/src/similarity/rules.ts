import type { ProviderName, ProviderRules, Ratios, SimilarityOptions } from "./types.ts"

const GENERIC_IGNORED = [
  "kubernetes.io/hostname",
  "topology.kubernetes.io/zone",
  "topology.kubernetes.io/region",
  "failure-domain.beta.kubernetes.io/zone",
  "failure-domain.beta.kubernetes.io/region",
  "beta.kubernetes.io/fluentd-ds-ready",
  "kops.k8s.io/instancegroup",
]

const PROVIDERS: Record<ProviderName, ProviderRules> = {
  generic: { ignoredLabels: [] },
  aws: {
    ignoredLabels: [
      "alpha.eksctl.io/instance-id",
      "alpha.eksctl.io/nodegroup-name",
      "eks.amazonaws.com/nodegroup",
      "k8s.amazonaws.com/eniConfig",
      "lifecycle",
      "topology.ebs.csi.aws.com/zone",
      "topology.k8s.aws/zone-id",
    ],
  },
  gce: { ignoredLabels: ["topology.gke.io/zone"] },
  azure: {
    ignoredLabels: [
      "agentpool",
      "kubernetes.azure.com/agentpool",
      "topology.disk.csi.azure.com/zone",
      "aksEngineVersion",
      "creationSource",
      "poolName",
      "resourceNameSuffix",
      "kubernetes.azure.com/node-image-version",
      "kubernetes.azure.com/consolidated-additional-properties",
    ],
    poolLabels: ["kubernetes.azure.com/agentpool", "agentpool"],
  },
}

const DEFAULT_RATIOS = { memory: 0.015, allocatable: 0.05, free: 0.05 }

/** Options, checked and with their defaults filled in. */
export interface Rules {
  readonly ignored: ReadonlySet<string>
  readonly poolLabels: readonly string[]
  readonly ratios: Readonly<Record<keyof Ratios, number>>
  readonly balancingLabels: readonly string[]
}

export function resolveRules(options: SimilarityOptions): Rules {
  const provider = providerRules(options.provider ?? "generic")
  return {
    ignored: new Set([
      ...GENERIC_IGNORED,
      ...keyList(provider.ignoredLabels, "provider.ignoredLabels"),
      ...keyList(options.extraIgnoredLabels, "extraIgnoredLabels"),
    ]),
    poolLabels: keyList(provider.poolLabels, "provider.poolLabels"),
    ratios: {
      memory: ratio(options, "memory"),
      allocatable: ratio(options, "allocatable"),
      free: ratio(options, "free"),
    },
    balancingLabels: [...new Set(keyList(options.balancingLabels, "balancingLabels"))],
  }
}

function providerRules(provider: ProviderName | ProviderRules): ProviderRules {
  if (typeof provider === "object") return provider
  if (Object.hasOwn(PROVIDERS, provider)) return PROVIDERS[provider]
  throw new RangeError(`provider must be one of ${Object.keys(PROVIDERS).join(", ")}, not ${JSON.stringify(provider)}`)
}

function keyList(keys: readonly string[] | undefined, option: string): readonly string[] {
  const list = keys ?? []
  if (Array.isArray(list) && list.every((key) => typeof key === "string")) return list
  throw new RangeError(`${option} must be a list of label keys`)
}

function ratio(options: SimilarityOptions, name: keyof Ratios): number {
  const value = options.ratios?.[name] ?? DEFAULT_RATIOS[name]
  if (Number.isFinite(value) && value >= 0) return value
  throw new RangeError(`ratios.${name} must be a number, 0 or more, not ${value}`)
}

/** Cluster Autoscaler's tolerance test, in its exact floating-point form: any other changes answers at the boundary. */
export const within = (x: number, y: number, ratio: number): boolean =>
  x > y ? x - y <= x * ratio : y - x <= y * ratio
