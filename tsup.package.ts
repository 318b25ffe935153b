// Builds the workspace in the current folder, with an entry for each of its exports.
import { copyFileSync, readFileSync } from "node:fs"
import { defineConfig } from "tsup"
import { declarationsOf } from "./scripts/declarations.ts"

interface Manifest {
  readonly exports: Record<string, string | { readonly "fleetkit-source": string }>
  readonly bin?: unknown
}

const { exports, bin } = JSON.parse(readFileSync("package.json", "utf8")) as Manifest
const modules = Object.fromEntries(
  Object.entries(exports).flatMap(([path, target]) =>
    typeof target === "string" ? [] : [[path.slice(2) || "index", target["fleetkit-source"]]],
  ),
)

export default defineConfig({
  entry: bin ? { ...modules, bin: "./src/bin.ts" } : modules,
  format: "esm",
  target: "node20",
  removeNodeProtocol: false,
  splitting: true,
  clean: true,
  silent: true,
  dts: { entry: declarationsOf(modules) },
  onSuccess: async () => copyFileSync("../../LICENSE", "LICENSE"),
})
