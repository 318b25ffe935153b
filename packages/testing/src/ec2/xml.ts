import { isList, isTree, type Tree, type Value } from "./params.ts"

/** A reply's elements by their wire names. What is `undefined` is left out. */
export type Xml = string | number | boolean | Date | undefined | readonly Xml[] | Elements
export interface Elements {
  readonly [name: string]: Xml
}

const ENTITIES: Readonly<Record<string, string>> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" }

const escape = (text: string): string =>
  text.replace(/[&<>"\p{Cc}]/gu, (char) => ENTITIES[char] ?? `&#x${char.charCodeAt(0).toString(16)};`)

/** `item` names the elements of a list: `item` for EC2, and `member` for Auto Scaling. */
export function toXml(value: Xml, item: string): string {
  if (value === undefined) return ""
  if (value instanceof Date) return value.toISOString()
  if (typeof value !== "object") return escape(String(value))
  if (Array.isArray(value)) return value.map((each: Xml) => `<${item}>${toXml(each, item)}</${item}>`).join("")
  let xml = ""
  for (const [name, child] of Object.entries(value)) {
    // A network interface's groups are the one list here whose items have a name of their own.
    if (child !== undefined) xml += `<${name}>${toXml(child, name === "groupSet" ? "groupId" : item)}</${name}>`
  }
  return xml
}

const lowerFirst = (name: string): string => name.charAt(0).toLowerCase() + name.slice(1)

// A list is `XSet` in a reply where it is `X` in a request, but for these.
const REPLY_LISTS = new Map([
  ["NetworkInterface.SecurityGroupId", "groupSet"],
  ["SecondaryInterface.PrivateIpAddress", "privateIpAddressesSet"],
  [".LicenseSpecification", "licenseSet"],
])

/** Part of a request, such as template data or an override, under the names that it has in a reply. */
export function echo(tree: Tree, parent = ""): Elements {
  const convert = (value: Value | undefined, name: string): Xml =>
    isList(value) ? value.map((each) => convert(each, name)) : isTree(value) ? echo(value, name) : value
  return Object.fromEntries(
    Object.entries(tree)
      .filter(([name]) => /^[A-Za-z]\w*$/.test(name))
      .map(([name, value]) => [
        isList(value) ? (REPLY_LISTS.get(`${parent}.${name}`) ?? `${lowerFirst(name)}Set`) : lowerFirst(name),
        convert(value, name),
      ]),
  )
}

function requestListName(parent: string, name: string): string {
  if (parent === "NetworkInterfaces" && name === "Groups") return "SecurityGroupId"
  if (parent === "NetworkInterfaces" && name.endsWith("Addresses")) return name
  return name.replace(/(?<=Prefix|Address)es$|s$/, "")
}

/** Template data as the SDK takes it, under the names that the SDK would send. */
export function asRequest(data: object, parent = ""): Tree {
  const convert = (value: unknown, name: string): Value => {
    if (Array.isArray(value)) return value.map((each) => convert(each, name))
    return typeof value === "object" && value !== null ? asRequest(value, name) : String(value)
  }
  return Object.fromEntries(
    Object.entries(data)
      .filter(([, value]) => value !== null)
      .map(([name, value]) => [Array.isArray(value) ? requestListName(parent, name) : name, convert(value, name)]),
  )
}
