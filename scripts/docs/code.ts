import { readFileSync } from "node:fs"
import { resolve } from "node:path"
import ts from "typescript"
import { type Page, parsePage } from "./page.ts"

/** A block of TypeScript, which must be a whole module. */
export interface Snippet {
  readonly path: string
  /** The line of its first statement. */
  readonly line: number
  readonly code: string
}

export function snippetsIn({ path, tokens }: Page): Snippet[] {
  return tokens
    .filter(({ type, info }) => type === "fence" && /^(ts|typescript)\b/.test(info))
    .map(({ map, content }) => ({ path, line: (map?.[0] ?? 0) + 2, code: content }))
}

/** The blocks in a source file's doc comments. */
export function examplesIn(path: string): Snippet[] {
  const lines = readFileSync(path, "utf8").split("\n")
  const comments = lines.map((line) => /^\s*\* (.*)/.exec(line)?.[1] ?? "")
  return snippetsIn(parsePage(path, comments.join("\n")))
}

const OPTIONS: ts.CompilerOptions = {
  module: ts.ModuleKind.NodeNext,
  moduleDetection: ts.ModuleDetectionKind.Force,
  target: ts.ScriptTarget.ES2023,
  lib: ["lib.es2023.d.ts"],
  types: ["node"],
  strict: true,
  exactOptionalPropertyTypes: true,
  noUncheckedIndexedAccess: true,
  verbatimModuleSyntax: true,
}

export function codeProblems(snippets: readonly Snippet[]): string[] {
  // These files exist only in memory. At the root, `fleetkit` resolves through the export map, as it does for a user.
  const files = new Map(snippets.map((snippet, index) => [resolve(`snippet-${index}.ts`), snippet]))
  const host = ts.createCompilerHost(OPTIONS)
  host.readFile = (name) => files.get(name)?.code ?? ts.sys.readFile(name)
  const program = ts.createProgram([...files.keys()], OPTIONS, host)

  return [...files].flatMap(([name, { path, line, code }]) => {
    const file = program.getSourceFile(name)
    if (!file) throw new Error(`${path}:${line}: the compiler did not read this block.`)
    const at = (position = 0): string => `${path}:${line + file.getLineAndCharacterOfPosition(position).line}`
    const errors = [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)]
    const workspaces = ts.preProcessFile(code).importedFiles.filter(({ fileName }) => fileName.startsWith("@fleetkit/"))
    return [
      ...errors.map(({ start, messageText }) => `${at(start)}: ${ts.flattenDiagnosticMessageText(messageText, "\n")}`),
      ...workspaces.map(({ pos }) => `${at(pos)}: import from fleetkit, which is what users install`),
    ]
  })
}
