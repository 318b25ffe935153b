// Writes the report of each public module's signatures to api/, from the build. With --check it only compares them.
import { mkdirSync } from "node:fs"
import { resolve } from "node:path"
import { CompilerState, Extractor, ExtractorConfig, ExtractorLogLevel } from "@microsoft/api-extractor"
import { subpaths } from "./subpaths.ts"

const check = process.argv.includes("--check")
const declarationsOf = (name: string): string => resolve(`dist/${name}.d.ts`)
const tsconfig = {
  compilerOptions: { module: "nodenext", target: "es2023", lib: ["es2023"], types: ["node"], strict: true },
  files: subpaths.map(({ name }) => declarationsOf(name)),
}
const ignored = { default: { logLevel: ExtractorLogLevel.None } }

const configOf = (name: string): ExtractorConfig =>
  ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: resolve("package.json"),
    configObject: {
      projectFolder: resolve(),
      mainEntryPointFilePath: declarationsOf(name),
      compiler: { overrideTsconfig: tsconfig, skipLibCheck: true },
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

mkdirSync("api", { recursive: true })
const compilerState = CompilerState.create(configOf("index"))

for (const { name, specifier } of subpaths) {
  const { succeeded } = Extractor.invoke(configOf(name), {
    compilerState,
    localBuild: !check,
    printApiReportDiff: check,
    messageCallback: (message) => {
      message.handled = ["console-preamble", "console-api-report-not-copied"].includes(message.messageId)
    },
  })
  if (succeeded) continue
  console.error(`${specifier} does not match api/${name}.api.md. If the change is meant, run: npm run api`)
  process.exitCode = 1
}
