import { writeFileSync } from "node:fs"
import { join } from "node:path"
import ts from "typescript"

/** A Promise user passes a driver along and never looks inside it. */
const OPAQUE = "Driver"

/** For each module as a project has installed it, the paths from its exports to a type of the `effect` package. */
export function effectTypesIn(folder: string, specifiers: readonly string[]): Map<string, string[]> {
  const entry = join(folder, "modules.d.mts")
  writeFileSync(entry, specifiers.map((specifier) => `import {} from "${specifier}"\n`).join(""))
  const program = ts.createProgram([entry], { module: ts.ModuleKind.NodeNext, types: [] })
  const checker = program.getTypeChecker()
  const imports = program.getSourceFile(entry)?.statements.filter(ts.isImportDeclaration) ?? []
  return new Map(
    imports.map(({ moduleSpecifier }) => {
      const specifier = (moduleSpecifier as ts.StringLiteral).text
      const module = checker.getSymbolAtLocation(moduleSpecifier)
      if (!module) throw new Error(`${specifier} has no types.`)
      return [specifier, pathsToEffect(checker, module)]
    }),
  )
}

function pathsToEffect(checker: ts.TypeChecker, module: ts.Symbol): string[] {
  const paths: string[] = []
  const seen = new Set<ts.Symbol>()

  function follow(reference: ts.Symbol, from: readonly string[]): void {
    const symbol = reference.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(reference) : reference
    if (symbol.name === OPAQUE || seen.has(symbol)) return
    seen.add(symbol)
    const path = [...from, reference.name]
    const visit = (node: ts.Node): void => {
      const named = ts.isIdentifier(node) ? checker.getSymbolAtLocation(node) : undefined
      if (named) follow(named, path)
      ts.forEachChild(node, visit)
    }
    for (const declaration of symbol.declarations ?? []) {
      const { fileName } = declaration.getSourceFile()
      if (fileName.includes("/node_modules/effect/")) return void paths.push(path.join(" > "))
      if (/\/node_modules\/@?fleetkit\//.test(fileName)) visit(declaration)
    }
  }

  for (const symbol of checker.getExportsOfModule(module)) follow(symbol, [])
  return paths
}
