// What the umbrella's build and the workspaces' builds share, so that a user's bundler needs no settings.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { createRequire } from "node:module"
import { dirname, join } from "node:path"
import type { Options } from "tsup"

/**
 * Packages whose ESM builds are copied into `dist`. What Node would load of them is CommonJS or UMD, which breaks in a
 * bundle, and is some eighty files. Their licences go beside them.
 */
const INLINED = { yaml: "browser/index.js", "jsonc-parser": "lib/esm/main.js" }

/**
 * The part of Effect's Schema that Fleetkit uses is copied too. Imported whole, it loads some eighty more files, such as
 * ciphers and cookies, which is a tenth of the time to a first plan. No schema is in the API, so the copy meets no user's.
 */
const SCHEMA = /^effect\/Schema/

const folderOf = (name: string): string => dirname(createRequire(import.meta.url).resolve(`${name}/package.json`))

const inlined: NonNullable<Options["esbuildPlugins"]>[number] = {
  name: "inlined",
  setup(build) {
    for (const [name, entry] of Object.entries(INLINED))
      build.onResolve({ filter: new RegExp(`^${name}$`) }, () => ({
        path: join(folderOf(name), entry),
        sideEffects: false,
      }))
    build.onEnd(({ metafile }) => {
      if (!Object.keys(metafile?.inputs ?? {}).some((file) => file.includes("node_modules/"))) return
      const { outdir = "dist" } = build.initialOptions
      mkdirSync(outdir, { recursive: true })
      writeFileSync(join(outdir, "THIRD-PARTY-NOTICES.txt"), notices())
    })
  },
}

/**
 * esbuild leaves comments and patterns as they are. One character beyond ASCII makes Node hold a user's whole bundle,
 * SDK and all, at two bytes a character, which slows its cold start.
 */
const ascii: NonNullable<Options["plugins"]>[number] = {
  name: "ascii",
  renderChunk: (code) => ({
    code: code.replaceAll(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  }),
}

export const distOptions = {
  format: "esm",
  target: "node20",
  removeNodeProtocol: false,
  silent: true,
  noExternal: [SCHEMA],
  // The files that require the SDKs must stay CommonJS.
  loader: { ".cjs": "copy" },
  esbuildPlugins: [inlined],
  plugins: [ascii],
} satisfies Options

/** The licences of the inlined packages, as their makers wrote them. */
function notices(): string {
  const sections = [...Object.keys(INLINED), "effect"].map((name) => {
    const folder = folderOf(name)
    const { version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8")) as { version: string }
    const licence = readdirSync(folder).find((file) => file.startsWith("LICENSE"))!
    return `${name} ${version}\n\n${readFileSync(join(folder, licence), "utf8").trim()}\n`
  })
  return ["The files in this folder include code from these packages.\n", ...sections].join("\n---\n\n")
}
