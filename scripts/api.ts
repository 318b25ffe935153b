// Writes the report of each public module's signatures to api/, from the build. With --check it only compares them.
import { mkdirSync } from "node:fs"
import { resolve } from "node:path"
import { Extractor, ExtractorConfig, ExtractorLogLevel } from "@microsoft/api-extractor"
import { subpaths } from "./subpaths.ts"

const check = process.argv.includes("--check")
const ignored = { default: { logLevel: ExtractorLogLevel.None } }
mkdirSync("api", { recursive: true })

for (const { name, specifier } of subpaths) {
  const compilerOptions = { module: "nodenext", target: "es2023", strict: true, types: [] }
  const config = ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: resolve("package.json"),
    configObject: {
      projectFolder: resolve(),
      mainEntryPointFilePath: resolve(`dist/${name}.d.ts`),
      compiler: { overrideTsconfig: { compilerOptions, files: [`dist/${name}.d.ts`] }, skipLibCheck: true },
      newlineKind: "lf",
      apiReport: {
        enabled: true,
        reportFileName: name,
        reportFolder: resolve("api"),
        reportTempFolder: resolve(".cache/api"),
      },
      // typedoc checks the comments, and that every type in a signature is exported by some module, and so reported.
      messages: {
        compilerMessageReporting: { default: { logLevel: ExtractorLogLevel.Error } },
        extractorMessageReporting: ignored,
        tsdocMessageReporting: ignored,
      },
    },
  })
  if (Extractor.invoke(config, { localBuild: !check, printApiReportDiff: check }).succeeded) continue
  console.error(`${specifier} does not match api/${name}.api.md. If the change is meant, run: npm run api`)
  process.exitCode = 1
}
