import { createFleetkit, readCatalog } from "fleetkit"
import { gcp } from "fleetkit/gcp"
import { finish } from "./finish.js"

const [endpoint, catalogFile, spec] = process.argv.slice(2)
const catalog = await readCatalog(catalogFile)
const driver = gcp({ project: "demo", region: "us-central1", endpoint, accessToken: "fake", catalog })
const plan = await createFleetkit({ driver, owner: "bench" }).plan(JSON.parse(spec))
await finish(plan)
