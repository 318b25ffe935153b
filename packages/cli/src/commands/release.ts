import { formatReport } from "@fleetkit/core"
import { printable } from "@fleetkit/core/internal"
import { type Command, defineCommand } from "../command.ts"
import { connect } from "../connect.ts"
import { EXIT, usage } from "../failure.ts"
import { FLEET_FLAGS, NAME_FLAG, pickFleet, timeoutOf } from "../fleet-input.ts"
import { progress } from "../progress.ts"

export const command: Command = defineCommand({
  usage: "SPEC --id ID",
  operands: [0, 1],
  flags: { id: { value: "ID", help: "A machine to end", repeatable: true }, ...NAME_FLAG, ...FLEET_FLAGS },
  async run({ flags, operands: [path], terminal }) {
    if (!flags.id) throw usage("--id is required: give it once for each machine")
    const { signal } = terminal.io
    const options = { ...timeoutOf(flags), signal, onEvent: progress(terminal, { showPlan: false }) }
    const { name, defaults } = await pickFleet(path, flags.name)
    const kit = await connect(flags, terminal.io, defaults)
    if (!flags.yes) await terminal.confirm(printable(`End ${flags.id.join(", ")} of fleet ${name}?`))

    const report = await kit.release(name, flags.id, options)
    const outcomes = report.results.map(({ id, outcome }) => printable(`${id}: ${outcome}`))
    terminal.result(report, (format) => [formatReport(report, format), ...outcomes].join("\n"))
    const isDone = report.results.every(({ outcome }) => outcome === "terminated" || outcome === "already-gone")
    return isDone ? EXIT.done : EXIT.failed
  },
})
