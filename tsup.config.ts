// Builds the umbrella package, `fleetkit`, from the workspaces' sources.
import { defineConfig, type Options } from "tsup"
import { declarationsOf } from "./scripts/declarations.ts"
import { subpaths } from "./scripts/subpaths.ts"

const modules = Object.fromEntries(subpaths.map(({ name, source }) => [name, source]))
const { kernel = "", ...others } = modules

function workspaceSource(specifier: string): string | undefined {
  const [scope, workspace, module = "index"] = specifier.split("/")
  return scope === "@fleetkit" ? `packages/${workspace}/src/${module}.ts` : undefined
}

const shared = { format: "esm", target: "node20", removeNodeProtocol: false, silent: true } satisfies Options

export default defineConfig([
  // The kernel is one file that imports nothing, so that it runs anywhere. The rest imports that file.
  { ...shared, entry: { kernel }, splitting: false },
  {
    ...shared,
    entry: { ...others, bin: "packages/cli/src/bin.ts" },
    // Core lands in shared chunks, so that there is one FleetkitError whichever subpath throws it.
    splitting: true,
    clean: ["!kernel.js"],
    dts: { entry: declarationsOf(modules, workspaceSource) },
    esbuildOptions: (options) => void (options.conditions = ["fleetkit-source"]),
    esbuildPlugins: [
      {
        name: "one-kernel",
        setup: (build) =>
          build.onResolve({ filter: /^@fleetkit\/kernel$/ }, () => ({
            path: "./kernel.js",
            external: true,
            sideEffects: false,
          })),
      },
    ],
  },
])
