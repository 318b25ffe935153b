import { type FleetEvent, formatReport, type KeepOptions } from "@fleetkit/core"
import { amountIn, printable, show, toNumber } from "@fleetkit/core/internal"
import { type Command, defineCommand } from "../command.ts"
import { resolveTarget } from "../connect.ts"
import { EXIT, usage } from "../failure.ts"
import { withClient } from "../fleet-input.ts"
import { NOTICE_FLAGS, openNotices } from "../notices.ts"
import { progress } from "../progress.ts"
import type { Terminal } from "../terminal.ts"
import { readSpecFile, showPlan, UPKEEP_FLAGS, upkeepOptions } from "../upkeep.ts"

export const command: Command = defineCommand({
  usage: "SPEC",
  operands: [1, 1],
  flags: {
    ...NOTICE_FLAGS,
    interval: { value: "SECONDS", help: "The pause between passes; 30 by default" },
    ...UPKEEP_FLAGS,
    timeout: { value: "SECONDS", help: "How long one pass may take; 300 by default, and a drain's time" },
  },
  async run({ flags, operands: [path = ""], terminal }) {
    const options = { ...upkeepOptions(flags, terminal), ...intervalOf(flags.interval), onEvent: log(terminal) }
    const file = await readSpecFile(path)
    const report = await withClient(file, flags, terminal.io, async (kit) => {
      const notices = await openNotices(flags, resolveTarget(flags, file.defaults))
      if (!flags.yes) {
        const { spec } = await showPlan(kit, file, flags, terminal)
        await terminal.confirm(`Keep fleet ${spec.name} at its spec, launching and ending machines until stopped?`)
      }
      return kit.keep(file.spec, { ...options, notices })
    })
    terminal.result(report, (format) => formatReport(report, format))
    return EXIT.done
  },
})

function intervalOf(text: string | undefined): KeepOptions {
  if (text === undefined) return {}
  const intervalSeconds = toNumber(text) ?? 0
  if (intervalSeconds > 0) return { intervalSeconds }
  throw usage(`--interval: expected a number above 0, but found ${show(text)}`)
}

/** Its result comes only when it is stopped, so a shortfall or a warning is told as it arises. */
function log(terminal: Terminal): (event: FleetEvent) => void {
  const tell = progress(terminal, { showPlan: false })
  let told = new Set<string>()
  return (event) => {
    tell(event)
    if (event.kind !== "report") return
    const { shortfall, unit, warnings } = event.report
    const lines = new Set([
      ...(shortfall > 0 ? [`Short by ${amountIn(shortfall, unit)}`] : []),
      ...warnings.map((warning) => `Warning: ${warning}`),
    ])
    for (const line of lines) if (!told.has(line)) terminal.say(`> ${printable(line)}`)
    told = lines
  }
}
