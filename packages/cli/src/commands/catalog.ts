import { plural, printable } from "@fleetkit/core/internal"
import { type Command, defineCommand } from "../command.ts"
import { connect, CONNECTION_FLAGS } from "../connect.ts"
import { EXIT } from "../failure.ts"
import { save } from "../save.ts"
import { toJson } from "../terminal.ts"

export const command: Command = defineCommand({
  usage: "",
  operands: [0, 0],
  flags: { ...CONNECTION_FLAGS, out: { value: "FILE", help: "Save it there instead of printing it" } },
  async run({ flags, terminal }) {
    // A catalog belongs to no owner.
    const kit = await connect(flags, terminal.io, { owner: "default" })
    const catalog = await kit.catalog({ signal: terminal.io.signal })
    if (flags.out) await save(flags.out, toJson(catalog), [flags.catalog])
    if (!flags.out || terminal.json) terminal.result(catalog, () => toJson(catalog))
    const { machineTypes, zones, asOf } = catalog
    const prices = asOf ? `prices of ${asOf}` : "no prices"
    terminal.say(
      printable(`${plural(machineTypes.length, "machine type")} in ${plural(zones.length, "zone")}, with ${prices}.`),
    )
    return EXIT.done
  },
})
