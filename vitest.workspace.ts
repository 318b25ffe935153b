import type { TestProjectConfiguration } from "vitest/config"

const packages = ["kernel", "core", "aws", "gcp", "testing", "cli"]

export default [
  ...packages.map((name) => ({
    extends: true as const,
    test: { name, include: [`packages/${name}/test/**/*.test.ts`] },
  })),
  { extends: true, test: { name: "system", include: ["test/**/*.test.ts"] } },
] satisfies TestProjectConfiguration[]
