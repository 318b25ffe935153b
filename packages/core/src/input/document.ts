import { createReadStream } from "node:fs"
import { type FleetkitError, messageOf, refuse } from "../errors.ts"
import { parseJson } from "./json.ts"
import { formatBytes, MAX_FILE_BYTES, Unreadable } from "./limits.ts"
import { decodeText } from "./text.ts"
import { printable } from "./values.ts"
import { parseYaml } from "./yaml.ts"

/** How to read a document. */
export interface DocumentOptions {
  /** What messages call it. A name that ends in `.yaml` or `.yml` allows YAML that starts like JSON. */
  readonly name?: string | undefined
  /** The most that it may hold; 64 MiB when absent. */
  readonly maxBytes?: number | undefined
}

/**
 * Reads one YAML or JSON document, in any Unicode encoding and with any line ends. A YAML scalar becomes a number or
 * a boolean only if it prints back as typed, so `010`, `1.10` and `no` stay text.
 *
 * @throws A `FleetkitError` that gives the cause and the line.
 */
export function parseDocument(source: string | Uint8Array, options: DocumentOptions = {}): unknown {
  const { name, maxBytes = MAX_FILE_BYTES } = options
  try {
    if (Buffer.byteLength(source) > maxBytes) {
      throw new Unreadable(`the file is over the limit of ${formatBytes(maxBytes)}`, undefined, "LimitExceeded")
    }
    const value = parseText(decodeText(source), name ?? "", maxBytes)
    if (value === undefined) throw new Unreadable("the file is empty, or holds only comments")
    return value
  } catch (thrown) {
    throw thrown instanceof Unreadable ? named(thrown, name) : thrown
  }
}

/** {@link parseDocument} for a file. */
export async function readDocument(path: string | URL, options: Omit<DocumentOptions, "name"> = {}): Promise<unknown> {
  return parseDocument(await readBytes(path, options.maxBytes), { ...options, name: String(path) })
}

/** Reads at most one byte past `maxBytes`, even from a pipe: enough for {@link parseDocument} to refuse it. */
export async function readBytes(path: string | URL, maxBytes: number = MAX_FILE_BYTES): Promise<Buffer> {
  try {
    return Buffer.concat(await createReadStream(path, { end: maxBytes, highWaterMark: 1 << 20 }).toArray())
  } catch (thrown) {
    const reason = FILE_ERRORS[(thrown as NodeJS.ErrnoException).code ?? ""] ?? printable(messageOf(thrown))
    throw named(new Unreadable(reason), String(path))
  }
}

const FILE_ERRORS: Readonly<Record<string, string>> = {
  ENOENT: "there is no such file",
  ENOTDIR: "there is no such file",
  EISDIR: "this is a directory, not a file",
  EACCES: "permission to read the file was denied",
}

function parseText(text: string, name: string, maxBytes: number): unknown {
  // A comment in front must not send JSON to the YAML parser, which would take `//` for part of a key.
  if (!/^\s*(?:[{[]|\/[/*])/u.test(text)) return parseYaml(text, maxBytes)
  try {
    return parseJson(text)
  } catch (thrown) {
    const meantAsJson = /\.json$/iu.test(name) || (!/\.ya?ml$/iu.test(name) && /^[\s[]*(?:\{\s*"|\/)/u.test(text))
    if (meantAsJson) throw thrown
    return parseYaml(text, maxBytes)
  }
}

function named({ tag, message, line }: Unreadable, name: string | undefined): FleetkitError {
  const where = [name && printable(name), line && `line ${line}`].filter(Boolean).join(", ")
  return refuse(tag, [{ field: "", message: where ? `${where}: ${message}` : message }])
}
