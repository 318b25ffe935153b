import { existsSync } from "node:fs"
import { fileURLToPath } from "node:url"

/** A path in the reference data that sits beside the checkout and is never committed. */
export const sharedPath = (path: string): string => fileURLToPath(new URL(`../../../shared/${path}`, import.meta.url))

/** Use with `describe.skipIf(!hasShared)`, so that a skip is visible. */
export const hasShared = existsSync(sharedPath("data")) && existsSync(sharedPath("vectors"))

if (!hasShared && process.env.FLEETKIT_REQUIRE_SHARED) throw new Error("The reference data and vectors are required.")
