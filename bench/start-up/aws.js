import { createFleetkit, readCatalog } from "fleetkit"
import { aws } from "fleetkit/aws"
import { finish } from "./finish.js"

const [endpoint, catalogFile, spec] = process.argv.slice(2)
const credentials = { accessKeyId: "fake", secretAccessKey: "fake" }
const driver = aws({ region: "us-east-1", endpoint, credentials, catalog: await readCatalog(catalogFile) })
const plan = await createFleetkit({ driver, owner: "bench" }).plan(JSON.parse(spec))
await finish(plan)
