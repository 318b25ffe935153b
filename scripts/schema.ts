// Writes fleet.schema.json, which editors use to complete spec files.
import { writeFileSync } from "node:fs"
import { specJsonSchema } from "@fleetkit/core"

writeFileSync(new URL("../fleet.schema.json", import.meta.url), `${JSON.stringify(specJsonSchema(), undefined, 2)}\n`)
