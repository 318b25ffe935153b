// Builds the umbrella package, `fleetkit`, from the workspaces' sources.
import { defineConfig, type Options } from "tsup"
import { subpaths } from "./scripts/subpaths.ts"

const modules = Object.fromEntries(subpaths.map(({ name, source }) => [name, source]))
const { kernel = "", ...others } = modules

const shared = {
  tsconfig: "tsconfig.umbrella.json",
  format: "esm",
  target: "node20",
  removeNodeProtocol: false,
  silent: true,
} satisfies Options

export default defineConfig([
  // The kernel is one file that imports nothing, so that it runs anywhere. The rest imports that file.
  { ...shared, entry: { kernel }, splitting: false },
  {
    ...shared,
    entry: { ...others, bin: "packages/cli/src/bin.ts" },
    // Core lands in shared chunks, so that there is one FleetkitError whichever subpath throws it.
    splitting: true,
    clean: ["!kernel.js"],
    dts: { entry: modules },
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
