import { createRequire } from "node:module"
import { finish } from "./finish.js"

// Required, which is faster than an import: Node need not scan the package for the names that it exports.
const require = createRequire(import.meta.url)
const { RegionsClient } = require("@google-cloud/compute")
const { OAuth2Client } = require("google-auth-library")

const { hostname, port } = new URL(process.argv[2])
const authClient = new OAuth2Client()
authClient.setCredentials({ access_token: "fake" })
const client = new RegionsClient({ authClient, apiEndpoint: hostname, port: Number(port), protocol: "http" })
const [{ zones }] = await client.get({ project: "demo", region: "us-central1" })
await finish(zones.map((link) => link.split("/").at(-1)))
