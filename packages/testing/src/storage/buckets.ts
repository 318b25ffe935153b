import type { Answer } from "../model/calls.ts"

/** One cloud's buckets, by name, each holding objects by name. Reads of them never lag. */
export type Buckets<Stored> = Map<string, Map<string, Stored>>

export const newBuckets = <Stored>(): Buckets<Stored> => new Map([["journal", new Map()]])

export const ok = (reply: Response): Answer<Response> => ({ reply })

/** A part of a URL's path as text, or as it is where its escapes are broken. */
export function unescapePath(text: string): string {
  try {
    return decodeURIComponent(text)
  } catch {
    return text
  }
}
