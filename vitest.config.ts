import { defineConfig } from "vitest/config"
import projects from "./vitest.workspace.ts"

export default defineConfig({
  ssr: { resolve: { conditions: ["fleetkit-source", "node"] } },
  test: {
    projects,
    // The default leaves a core idle, which doubles the time on a small machine.
    maxWorkers: "100%",
    // A guard against hangs. No test measures time.
    testTimeout: 600_000,
    hookTimeout: 600_000,
    env: {
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
      METADATA_SERVER_DETECTION: "none",
      GCE_METADATA_HOST: "127.0.0.1:9",
    },
    coverage: { include: ["packages/*/src/**"] },
  },
})
