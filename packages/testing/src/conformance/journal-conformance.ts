import assert from "node:assert/strict"
import { randomUUID } from "node:crypto"
import type { Journal } from "@fleetkit/core"

/** What the journal conformance suite needs from you. */
export interface JournalHarness {
  /** Opens the store under test. Every journal that it returns must share one set of records. */
  journal(): Journal | Promise<Journal>
}

/** One line of the journal contract. */
export interface JournalCheck {
  /** What must hold. */
  readonly name: string
  /** Rejects if the store breaks the rule. */
  run(): Promise<void>
}

/** Two handles on one store, and a key that nothing has used. */
interface Session {
  readonly one: Journal
  readonly other: Journal
  readonly key: string
}

const RACERS = 6
const RACES = 5
const INCREMENTS = 3

async function mustPut(journal: Journal, key: string, text: string, expected?: string): Promise<string> {
  const version = await journal.put(key, text, expected)
  assert.ok(version !== undefined, "A put with the current version lost.")
  return version
}

async function mustLose({ other, key }: Session, expected: string | undefined, why: string): Promise<void> {
  const before = await other.get(key)
  assert.equal(await other.put(key, "loser", expected), undefined, why)
  await mustHold(other, key, before?.text, before?.version)
}

async function mustHold(journal: Journal, key: string, text?: string, version?: string): Promise<void> {
  const entry = await journal.get(key)
  assert.ok(entry?.text === text, "The record is not the text of the last put that won.")
  assert.equal(entry?.version, version, "The record does not have the version of the last put that won.")
}

async function race({ one, other, key }: Session, expected: string | undefined): Promise<string | undefined> {
  const texts = Array.from({ length: RACERS }, (_, index) => `racer ${index}`)
  const versions = await Promise.all(texts.map((text, index) => (index % 2 ? one : other).put(key, text, expected)))
  const winners = versions.flatMap((version, index) => (version === undefined ? [] : [index]))
  assert.equal(winners.length, 1, `${winners.length} of ${RACERS} racing writers won.`)
  const [winner = 0] = winners
  await mustHold(one, key, texts[winner], versions[winner])
  return versions[winner]
}

/** Adds 1 to a counter, and notes in `seen` the text that came with each version. */
async function increment(journal: Journal, key: string, seen: Map<string, string>): Promise<void> {
  const note = (version: string, text: string): void => {
    assert.equal(seen.get(version) ?? text, text, "One version came with two texts.")
    seen.set(version, text)
  }
  // A loss means that another writer won, and they win only so often.
  for (let attempt = 0; attempt < 4 * RACERS * INCREMENTS; attempt++) {
    const entry = await journal.get(key)
    if (entry) note(entry.version, entry.text)
    const next = String(Number(entry?.text ?? 0) + 1)
    const version = await journal.put(key, next, entry?.version)
    if (version !== undefined) return note(version, next)
  }
  assert.fail("A writer lost more often than the others won.")
}

const RULES: Readonly<Record<string, (session: Session) => Promise<void>>> = {
  "a key that was never written has no record": ({ one, key }) => mustHold(one, key),

  async "another handle sees each put at once"({ one, other, key }) {
    await mustHold(other, key)
    const first = await mustPut(one, key, "first")
    await mustHold(other, key, "first", first)
    await mustHold(one, key, "second", await mustPut(other, key, "second", first))
  },

  async "a put that expects no record loses to an existing one"(session) {
    await mustPut(session.one, session.key, "first")
    await mustLose(session, undefined, "A record was created twice.")
  },

  async "a put that expects a version loses where there is no record"(session) {
    const version = await mustPut(session.one, `${session.key}/elsewhere`, "first")
    await mustLose(session, version, "A put replaced a record that did not exist.")
  },

  async "an old version never wins again, even when the text comes back"(session) {
    const versions: string[] = []
    for (const text of ["a", "b", "a", "a", "b", "a"])
      versions.push(await mustPut(session.one, session.key, text, versions.at(-1)))
    assert.equal(new Set(versions).size, versions.length, "A version was used twice.")
    for (const stale of versions.slice(0, -1)) await mustLose(session, stale, "A put with an old version won.")
  },

  async "text comes back exactly"({ one, other, key }) {
    let version: string | undefined
    for (const text of ["", "\uFEFF a\r\nb\0\n\n", '{"é":"日本 🚀"}', "é".repeat(500_000)]) {
      version = await mustPut(one, key, text, version)
      await mustHold(other, key, text, version)
    }
  },

  async "keys that look alike, or like paths, are separate records"({ one, other, key }) {
    const endings = ["", "/a", "/A", "/a/", "/b/../a", "%2Fa", "/a?b#c", "\\a\0", `/${"x".repeat(2000)}`]
    const versions: string[] = []
    for (const ending of endings) versions.push(await mustPut(one, key + ending, ending))
    for (const [index, ending] of endings.entries()) await mustHold(other, key + ending, ending, versions[index])
  },

  async "one of several racing creators wins"(session) {
    for (let round = 0; round < RACES; round++) await race({ ...session, key: `${session.key}/${round}` }, undefined)
  },

  async "one of several racing writers wins"(session) {
    let version: string | undefined = await mustPut(session.one, session.key, "first")
    for (let round = 0; round < RACES; round++) version = await race(session, version)
  },

  async "writers that read and retry lose no update"({ one, other, key }) {
    const seen = new Map<string, string>()
    const writers = Array.from({ length: RACERS }, async (_, index) => {
      for (let done = 0; done < INCREMENTS; done++) await increment(index % 2 ? one : other, key, seen)
    })
    for (const result of await Promise.allSettled(writers)) if (result.status === "rejected") throw result.reason
    assert.equal((await one.get(key))?.text, String(RACERS * INCREMENTS), "An update was lost.")
  },
}

/**
 * The journal contract as checks, for any test framework or none. Each uses new keys and leaves its records behind,
 * since a journal cannot delete: give it a scratch folder or prefix.
 */
export function journalConformance(harness: JournalHarness): JournalCheck[] {
  return Object.entries(RULES).map(([name, rule]) => ({
    name,
    run: async () =>
      rule({ one: await harness.journal(), other: await harness.journal(), key: `conformance/${randomUUID()}` }),
  }))
}
