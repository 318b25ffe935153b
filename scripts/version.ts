// Turns the pending changesets into one new version of every workspace and of the umbrella.
import { execFileSync } from "node:child_process"
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs"

interface Manifest {
  version: string
  peerDependencies?: Record<string, string>
}

const workspaces = readdirSync("packages").map((name) => `packages/${name}`)
const read = (path: string): string => (existsSync(path) ? readFileSync(path, "utf8") : "")
const manifestOf = (folder: string): Manifest => JSON.parse(read(`${folder}/package.json`)) as Manifest
const workspaceVersion = (): string => manifestOf("packages/core").version

function edit(folder: string, change: (manifest: Manifest) => void): void {
  const manifest = manifestOf(folder)
  change(manifest)
  writeFileSync(`${folder}/package.json`, `${JSON.stringify(manifest, undefined, 2)}\n`)
}

function setPeerRangeOfCore(range: string): void {
  for (const workspace of workspaces) {
    edit(workspace, ({ peerDependencies: peers }) => {
      if (peers?.["@fleetkit/core"]) peers["@fleetkit/core"] = range
    })
  }
}

/** A workspace's entries of one kind in this release, without those that only follow another workspace's version. */
function entriesOf(workspace: string, kind: string): string[] {
  const section = (text: string, heading: RegExp, title: string): string =>
    text.split(heading).find((part) => part.startsWith(`${title}\n`)) ?? ""
  const release = section(read(`${workspace}/CHANGELOG.md`), /^## /m, workspaceVersion())
  return section(release, /^### /m, kind)
    .split(/^(?=- )/m)
    .slice(1)
    .map((entry) => entry.replaceAll(/^(- Updated dependencies.*| *- @fleetkit\/\S+@\S+)$/gm, "").trim())
    .filter(Boolean)
}

/** Changesets sees only the workspaces. */
function versionUmbrella(version: string): void {
  const sections = ["Major Changes", "Minor Changes", "Patch Changes"].flatMap((kind) => {
    const entries = new Set(workspaces.flatMap((workspace) => entriesOf(workspace, kind)))
    return entries.size > 0 ? [`### ${kind}`, [...entries].join("\n")] : []
  })
  const earlier = read("CHANGELOG.md").replace("# fleetkit\n\n", "")
  writeFileSync("CHANGELOG.md", ["# fleetkit", `## ${version}`, ...sections, earlier].join("\n\n"))
  edit(".", (manifest) => void (manifest.version = version))
}

// Changesets counts a peer that leaves its range as a major change, which would turn 0.2.0 into 1.0.0.
setPeerRangeOfCore("*")
try {
  execFileSync("changeset", ["version"], { stdio: "inherit" })
} finally {
  setPeerRangeOfCore(`^${workspaceVersion()}`)
}
if (manifestOf(".").version !== workspaceVersion()) versionUmbrella(workspaceVersion())
