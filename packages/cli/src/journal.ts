import { homedir } from "node:os"
import { isAbsolute, join } from "node:path"
import { folderJournal, type Journal } from "@fleetkit/core"
import { show } from "@fleetkit/core/internal"
import { type Endpoint, PLACEHOLDER_KEYS, PLACEHOLDER_TOKEN } from "./endpoint.ts"
import { usage } from "./failure.ts"
import type { Io } from "./terminal.ts"

/** Where the platform keeps what a program remembers between runs. */
export function defaultJournalFolder(env: Io["env"], platform: NodeJS.Platform = process.platform): string {
  const { XDG_STATE_HOME, LOCALAPPDATA, HOME } = env
  const under = (...parts: string[]) => join(...parts, "fleetkit", "journal")
  if (XDG_STATE_HOME && isAbsolute(XDG_STATE_HOME)) return under(XDG_STATE_HOME)
  if (platform === "win32") return under(LOCALAPPDATA || join(homedir(), "AppData", "Local"))
  return under(HOME || homedir(), platform === "darwin" ? "Library/Application Support" : ".local/state")
}

interface Place {
  readonly cloud: string
  readonly region: string
  readonly endpoint: Endpoint | undefined
}

/** The journal that `--journal` names. Beside a loopback endpoint, a bucket is at that endpoint too. */
export async function openJournal(
  location: string | undefined,
  { cloud, region, endpoint }: Place,
  env: Io["env"],
): Promise<Journal> {
  const [, scheme, bucket, prefix = ""] = /^([a-z][a-z0-9+.-]+):\/\/([^/]*)\/?(.*)$/isu.exec(location ?? "") ?? []
  if (scheme === undefined) return folderJournal(location ?? defaultJournalFolder(env))
  const local = endpoint?.loopback ? endpoint.url : undefined
  if (bucket && scheme.toLowerCase() === "s3") {
    const { s3Journal } = await import("@fleetkit/aws")
    // For a Google Cloud fleet, the bucket's region comes from the AWS SDK's own settings.
    const bucketRegion = cloud === "aws" ? region : local && "us-east-1"
    return s3Journal({
      bucket,
      prefix,
      ...(bucketRegion && { region: bucketRegion }),
      ...(local && { endpoint: local, credentials: { ...PLACEHOLDER_KEYS } }),
    })
  }
  if (bucket && scheme.toLowerCase() === "gs") {
    const { gcsJournal } = await import("@fleetkit/gcp")
    return gcsJournal({ bucket, prefix, ...(local && { endpoint: local, accessToken: PLACEHOLDER_TOKEN }) })
  }
  throw usage(`--journal: expected a folder, s3://BUCKET/PREFIX or gs://BUCKET/PREFIX, but found ${show(location)}`)
}
