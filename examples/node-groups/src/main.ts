import { parseArgs } from "node:util"
import { balance } from "./balance.ts"
import { realCloud, simulatedCloud } from "./cloud.ts"

const { values: flags } = parseArgs({
  options: {
    live: { type: "boolean" },
    prefix: { type: "string" },
    total: { type: "string" },
    "ignore-label": { type: "string", multiple: true },
  },
})
if (flags.live && !(flags.prefix && flags.total)) throw new Error("--live needs --prefix and --total.")
const { kit, close } = flags.live ? realCloud() : await simulatedCloud()

try {
  const { shortfall } = await balance(kit, {
    namePrefix: flags.prefix ?? "web-",
    total: Number(flags.total ?? 18),
    extraIgnoredLabels: flags["ignore-label"] ?? [],
  })
  if (shortfall > 0) {
    console.error(`${shortfall} machines are missing.`)
    process.exitCode = 1
  }
} finally {
  await close?.()
}
