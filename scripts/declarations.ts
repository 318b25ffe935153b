import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join, posix } from "node:path"
import ts from "typescript"

const FOLDER = ".cache/declarations"

/**
 * Writes a declaration file for each module and for all that it reaches, and returns them as entries for tsup to bundle.
 *
 * Left to itself tsup type-checks the program, the cloud SDKs included, which makes every install ten times slower.
 * Here each file is translated alone, so its exports need explicit types.
 *
 * @param inline Gives the source of a package that is bundled, and undefined for one that stays an import.
 */
export function declarationsOf(
  modules: Record<string, string>,
  inline: (specifier: string) => string | undefined = () => undefined,
): Record<string, string> {
  rmSync(FOLDER, { recursive: true, force: true })
  const files = new Set(Object.values(modules).map((source) => posix.normalize(source)))
  for (const file of files) {
    let text = declare(file)
    for (const { fileName: specifier } of ts.preProcessFile(text).importedFiles) {
      const source = specifier.startsWith(".") ? posix.join(posix.dirname(file), specifier) : inline(specifier)
      if (source === undefined) continue
      files.add(source)
      if (specifier.startsWith(".")) continue
      text = text.replaceAll(`from "${specifier}"`, `from "./${posix.relative(posix.dirname(file), source)}"`)
    }
    mkdirSync(dirname(outputOf(file)), { recursive: true })
    writeFileSync(outputOf(file), text)
  }
  return Object.fromEntries(Object.entries(modules).map(([name, source]) => [name, outputOf(source)]))
}

const outputOf = (source: string): string => join(FOLDER, source.replace(/\.ts$/, ".d.ts"))

function declare(fileName: string): string {
  const { outputText, diagnostics = [] } = ts.transpileDeclaration(readFileSync(fileName, "utf8"), {
    fileName,
    reportDiagnostics: true,
    compilerOptions: { strict: true, target: ts.ScriptTarget.ES2023, module: ts.ModuleKind.ESNext },
  })
  if (diagnostics.length > 0) throw new Error(ts.formatDiagnostics(diagnostics, ts.createCompilerHost({})))
  return outputText
}
