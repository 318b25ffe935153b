import { expect, it } from "vitest"
import { readKubeEnv } from "../src/node-groups/kube-env.ts"
import { buildTemplateNode } from "../src/node-groups/template-node.ts"

const MIB = 2 ** 20
const hardware = { type: "n2-standard-4", zone: "us-central1-a", vcpu: 4, memoryMiB: 16_384, gpus: 0, bootDiskGiB: 100 }
const build = (entries: Record<string, string>) => buildTemplateNode("pool", hardware, readKubeEnv(entries))

it("takes the kernel's, the system's and the kubelet's shares off a COS node", () => {
  const { capacity, allocatable, labels } = build({
    AUTOSCALER_ENV_VARS:
      "kube_reserved='cpu=80m,memory=2Gi,ephemeral-storage=41Gi';node_labels=a=b=c,topology.gke.io/zone=x;node_labels=z=1",
  })
  const memory = (16_384 - 256 - 16 - 64) * MIB - 30_064_771
  const storage = 107_374_182_400 - 1_678_795_342 - 4_453_881_086 - 100 * MIB
  expect(capacity).toEqual({ cpu: "4", pods: "110", memory: `${memory}`, "ephemeral-storage": `${storage}` })
  expect(allocatable).toEqual({
    cpu: "3920m",
    pods: "110",
    memory: `${memory - 2148 * MIB}`,
    "ephemeral-storage": `${storage - 41 * 1024 * MIB - Math.floor(storage / 10)}`,
  })
  expect(labels).toMatchObject({
    a: "b=c",
    "topology.gke.io/zone": "us-central1-a",
    "topology.kubernetes.io/region": "us-central1",
  })
  expect(labels).not.toHaveProperty("z")
})

it("falls back to the older entries", () => {
  const node = build({ NODE_LABELS: "a=1", KUBELET_TEST_ARGS: "--v=2 --kube-reserved=cpu=1 --other" })
  expect([node.labels?.["a"], node.allocatable?.["cpu"]]).toEqual(["1", "3"])
})

it.each(["os=linux", "kube_reserved=cpu=lots"])(
  "leaves allocatable equal to capacity with %s",
  (AUTOSCALER_ENV_VARS) => {
    const { capacity, allocatable } = build({ AUTOSCALER_ENV_VARS })
    expect(allocatable).toEqual(capacity)
  },
)

it("adds extended resources, with a label's winning, and can leave out the boot disk", () => {
  const AUTOSCALER_ENV_VARS =
    "extended_resources=a.io/x=1,a.io/y=2;node_labels=clusterautoscaler-nodetemplate-resources.a.io/x=5;BLOCK_EPH_STORAGE_BOOT_DISK=true;os=windows"
  expect(build({ AUTOSCALER_ENV_VARS }).capacity).toEqual({
    cpu: "4",
    pods: "110",
    memory: `${16_384 * MIB}`,
    "a.io/x": "5",
    "a.io/y": "2",
  })
})
