import { once } from "node:events"
import { readCatalog } from "@fleetkit/core"
import { readDocument } from "@fleetkit/core/internal"
import { createSimulator, type Scenario } from "@fleetkit/testing"
import { type Command, defineCommand } from "../command.ts"
import { EXIT } from "../failure.ts"
import { numberFlag } from "../flags.ts"

export const command: Command = defineCommand({
  usage: "",
  operands: [0, 0],
  flags: {
    catalog: { value: "FILE", repeatable: true, help: "Add or replace a region; may be repeated" },
    scenario: { value: "FILE", help: "Stock, quotas, read lag and faults, as YAML or JSON" },
    port: { value: "N", help: "The port on 127.0.0.1; a free one by default" },
    seed: { value: "N", help: "Decides ids and random faults; 1 by default" },
  },
  async run({ flags, terminal }) {
    const { stdout, signal } = terminal.io
    const port = numberFlag("port", flags.port ?? "0", { whole: true, most: 65_535 })
    const seed = numberFlag("seed", flags.seed ?? "1", { whole: true, most: 2 ** 32 - 1 })
    // The simulator checks both against its own rules.
    const catalogs = await Promise.all((flags.catalog ?? []).map(readCatalog))
    const scenario = flags.scenario === undefined ? undefined : ((await readDocument(flags.scenario)) as Scenario)
    const server = await createSimulator({ catalogs, scenario, seed }).serve(port)
    stdout.write(`${JSON.stringify({ endpoint: server.endpoint })}\n`)
    terminal.say(`Simulating AWS and Google Cloud. Pass --endpoint ${server.endpoint}, and stop with Ctrl-C.`)
    if (!signal.aborted) await once(signal, "abort")
    await server.close()
    return EXIT.done
  },
})
