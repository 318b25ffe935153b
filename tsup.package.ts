// Builds the workspace in the current folder, with an entry for each of its exports.
import { copyFileSync, readFileSync } from "node:fs"
import { defineConfig } from "tsup"

interface Manifest {
  readonly exports: Record<string, string | { readonly "fleetkit-source": string }>
  readonly bin?: unknown
}

const { exports, bin } = JSON.parse(readFileSync("package.json", "utf8")) as Manifest
const modules = Object.values(exports).flatMap((target) =>
  typeof target === "string" ? [] : target["fleetkit-source"],
)

export default defineConfig({
  entry: bin ? [...modules, "./src/bin.ts"] : modules,
  format: "esm",
  target: "node20",
  removeNodeProtocol: false,
  splitting: true,
  clean: true,
  silent: true,
  dts: { entry: modules },
  onSuccess: async () => copyFileSync("../../LICENSE", "LICENSE"),
})
