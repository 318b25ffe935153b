import { readFileSync } from "node:fs"

const { exports } = JSON.parse(readFileSync("package.json", "utf8"))

/** @type {import("typedoc").TypeDocOptions} */
export default {
  name: "Fleetkit",
  entryPoints: Object.values(exports).flatMap((target) => target["fleetkit-source"] ?? []),
  readme: "README.md",
  projectDocuments: ["docs/*.md"],
  plugin: ["./scripts/docs/typedoc-manual.mjs"],
  customCss: "scripts/docs/site.css",
  out: "docs/api",

  // `npm run typecheck` has done this.
  skipErrorChecking: true,
  // Without this, a checkout with no usable remote gets a warning.
  disableSources: true,
  excludeExternals: true,
  treatWarningsAsErrors: true,
  validation: { notDocumented: true, notExported: true, invalidLink: true, invalidPath: true, rewrittenLink: true },
  requiredToBeDocumented: [
    "Module",
    "Function",
    "Variable",
    "Class",
    "Interface",
    "TypeAlias",
    "Property",
    "Method",
    "Accessor",
  ],

  highlightLanguages: ["typescript", "javascript", "json", "jsonc", "yaml", "bash", "console", "hcl", "diff"],
  groupOrder: ["Documents", "Functions", "Classes", "Variables", "Interfaces", "Type Aliases", "*"],
  sort: ["documents-first", "source-order"],
  sortEntryPoints: false,
  searchInDocuments: true,
  searchInComments: true,
  headings: { readme: false, document: false },
  visibilityFilters: {},
  hideGenerator: true,
}
