// Changesets sees only the workspaces. After it has run, this gives the umbrella their version and their changes.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs"

const read = (path: string): string => (existsSync(path) ? readFileSync(path, "utf8") : "")
const { version } = JSON.parse(read("packages/core/package.json")) as { version: string }
const umbrella = JSON.parse(read("package.json")) as { version: string }

/** A workspace's entries of one kind in this release, without those that only follow another workspace's version. */
function entriesOf(workspace: string, kind: string): string[] {
  const section = (text: string, heading: RegExp, title: string): string =>
    text.split(heading).find((part) => part.startsWith(`${title}\n`)) ?? ""
  const release = section(read(`packages/${workspace}/CHANGELOG.md`), /^## /m, version)
  const entries = section(release, /^### /m, kind).split(/^(?=- )/m)
  return entries
    .slice(1)
    .map((entry) => entry.replaceAll(/^(- Updated dependencies.*| *- @fleetkit\/\S+@\S+)$/gm, "").trim())
    .filter(Boolean)
}

if (umbrella.version !== version) {
  const sections = ["Major Changes", "Minor Changes", "Patch Changes"].flatMap((kind) => {
    const entries = new Set(readdirSync("packages").flatMap((workspace) => entriesOf(workspace, kind)))
    return entries.size > 0 ? [`### ${kind}`, [...entries].join("\n")] : []
  })
  const earlier = read("CHANGELOG.md").replace("# fleetkit\n\n", "")
  writeFileSync("CHANGELOG.md", ["# fleetkit", `## ${version}`, ...sections, earlier].join("\n\n"))
  writeFileSync("package.json", `${JSON.stringify({ ...umbrella, version }, undefined, 2)}\n`)
}
