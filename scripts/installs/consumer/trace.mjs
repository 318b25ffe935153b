// Preloaded into Node, it notes each import in imports.log before the import is resolved.
import { appendFileSync } from "node:fs"
import { register } from "node:module"
import { isMainThread } from "node:worker_threads"

if (isMainThread) register(import.meta.url)

export function resolve(specifier, context, next) {
  appendFileSync(new URL("imports.log", import.meta.url), `${specifier}\n`)
  return next(specifier, context)
}
