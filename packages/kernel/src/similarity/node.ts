import { divideUp, nanosToMilli, parseNanos } from "../quantity.ts"
import type { TemplateNode } from "./types.ts"

export type ResourceMap = "capacity" | "allocatable" | "requested"

/** One quantity, in each form that a check needs. */
export interface Amount {
  readonly nanos: bigint
  readonly milli: bigint
  /** `milli` as a double, which is what tolerances compare. */
  readonly double: number
}

/** Parses a resource of a node. The node, map and name are only for the error. */
export type AmountReader = (text: string, node: TemplateNode, map: ResourceMap, name: string) => Amount

/** A reader that parses each distinct text once: a fleet repeats a few quantities many times. */
export function amountReader(): AmountReader {
  const parsed = new Map<string, Amount>()
  return (text, node, map, name) => {
    let amount = parsed.get(text)
    if (amount) return amount
    try {
      const nanos = parseNanos(text)
      const milli = nanosToMilli(nanos)
      parsed.set(text, (amount = { nanos, milli, double: Number(milli) }))
      return amount
    } catch (cause) {
      throw badField(node, `${map}.${name}`, (cause as Error).message)
    }
  }
}

const badField = (node: TemplateNode, field: string, why: string): RangeError =>
  new RangeError(`${node.name === undefined ? "Node" : `Node ${JSON.stringify(node.name)}`}, ${field}: ${why}`)

/** Keys such as `constructor` are ordinary keys, so nothing inherited counts. */
export const has = (map: object | undefined, key: string): boolean => map != null && Object.hasOwn(map, key)

export const keysOf = (map: object | undefined): string[] => (map == null ? [] : Object.keys(map))

export function labelText(value: unknown, node: TemplateNode, key: string): string {
  if (typeof value !== "string") throw badField(node, `labels.${key}`, "a label's value must be a string")
  return value
}

export const labelOrNull = (node: TemplateNode, key: string): string | null =>
  has(node.labels, key) ? labelText(node.labels![key], node, key) : null

const ALWAYS_FREE = ["cpu", "ephemeral-storage", "memory", "pods"]
const DOMAIN_AND_NAME =
  /^(?=[^/]{1,244}\/)[a-z\d](?:[-a-z\d]*[a-z\d])?(?:\.[a-z\d](?:[-a-z\d]*[a-z\d])?)*\/[A-Za-z\d](?:[-\w.]{0,61}[A-Za-z\d])?$/

/** Whether the Kubernetes scheduler keeps count of a requested resource beyond the four basic ones. */
const isScalar = (name: string): boolean =>
  name.startsWith("hugepages-") ||
  name.startsWith("attachable-volumes-") ||
  name.includes("kubernetes.io/") ||
  (!name.startsWith("requests.") && DOMAIN_AND_NAME.test(name))

/** The resources whose free amounts are compared, given those that a node's pods request. */
export const freeNames = (requested: readonly string[]): string[] => [
  ...ALWAYS_FREE,
  ...requested.filter(isScalar).sort(),
]

/** Allocatable less requested, in thousandths. The scheduler counts every request but cpu in whole units. */
export function freeMilli(name: string, allocatable: Amount | undefined, requested: Amount | undefined): bigint {
  const all = allocatable?.milli ?? 0n
  if (!requested || name === "pods") return all
  return all - (name === "cpu" ? requested.milli : divideUp(requested.milli, 1000n) * 1000n)
}
