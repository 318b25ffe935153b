import { createHash } from "node:crypto"
import { type ErrorDetails, FleetkitError, messageOf } from "../errors.ts"

/** A name for a journal key that is safe as a file or an object, whatever the key holds. */
export function journalRecordName(key: string, prefix: string = ""): string {
  const separator = prefix === "" || prefix.endsWith("/") ? "" : "/"
  return prefix + separator + createHash("sha256").update(key).digest("hex")
}

/** A `Journal` error that says what failed, where, why, and what to do about it. */
export function journalFailure(
  action: "read" | "write",
  location: string,
  remedy: string,
  details: ErrorDetails,
): FleetkitError {
  const why = messageOf(details.cause)
    .replaceAll(/[\p{Cc}\s]+/gu, " ")
    .trim()
    .slice(0, 300)
    .replace(/\.$/, "")
  return new FleetkitError("Journal", `Cannot ${action} the journal at ${location}: ${why}. ${remedy}`, details)
}
