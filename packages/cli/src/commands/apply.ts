import { decodeSpec, type Fleetkit, type FleetSpec, formatPlan, type Plan, type Report } from "@fleetkit/core"
import { formatOutcome, isWorking } from "@fleetkit/core/internal"
import { missingFrom, standingOf } from "../capacity.ts"
import { type Command, defineCommand } from "../command.ts"
import { type Bounds, boundsOf, countdown } from "../connect.ts"
import { usage } from "../failure.ts"
import { FLEET_FLAGS, readFleetFile, REPLACE_FLAG, withClient } from "../fleet-input.ts"
import { HOOK_FLAGS } from "../hooks/flags.ts"
import { progress } from "../progress.ts"
import { onceRunning } from "../running.ts"
import { exitAfter, upkeepOptions } from "../upkeep.ts"

export const command: Command = defineCommand({
  usage: "SPEC|PLAN",
  operands: [1, 1],
  flags: {
    ...HOOK_FLAGS,
    ...FLEET_FLAGS,
    ...REPLACE_FLAG,
    timeout: {
      value: "SECONDS",
      help: "How long it may take; 300 by default, but no limit while it replaces in waves",
    },
    wait: { help: "Wait until each machine is running with an address" },
  },
  async run({ flags, operands: [path = ""], terminal }) {
    const file = await readFleetFile(path)
    if (flags["allow-replace"] && file.plan?.allowReplace === false) {
      throw usage("--allow-replace cannot widen a saved plan; give it to fleetkit plan")
    }
    const planning = {
      allowReplace: file.plan?.allowReplace ?? flags["allow-replace"] ?? false,
      ...boundsOf(flags, terminal.io),
    }
    const options = { ...upkeepOptions(flags, terminal), allowReplace: planning.allowReplace }
    const report = await withClient(file, flags, terminal.io, async (kit) => {
      const apply = async (target: FleetSpec | Plan, shown?: Plan): Promise<Report> => {
        const [onEvent, rest] = [progress(terminal, { showPlan: !shown, shown }), countdown(planning)]
        const applied = await kit.apply(target, { ...options, onEvent })
        if (!flags.wait) return applied
        onEvent({ kind: "waiting", reason: "the machines to run" })
        return whenRunning(kit, decodeSpec(file.spec), applied, flags.timeout === undefined ? planning : rest())
      }
      if (flags.yes) return apply(file.plan ?? file.spec)
      const plan = file.plan ?? (await kit.plan(file.spec, planning))
      terminal.say((format) => formatPlan(plan, format))
      // A saved plan with no steps may be old, and the fleet may need machines by now.
      if (file.plan || plan.steps.length > 0 || plan.shortfall > 0) await terminal.confirm("Apply this plan?")
      terminal.say("")
      return apply(plan, plan)
    })
    terminal.result(report, (format) => formatOutcome(report, format))
    return exitAfter(report)
  },
})

/** Jobs' machines and stopped ones are no part of the spec's capacity, and are not waited for. */
async function whenRunning(kit: Fleetkit, spec: FleetSpec, applied: Report, bounds: Bounds): Promise<Report> {
  const awaited = applied.nodes.filter((node) => isWorking(node) && !node.acquired)
  const { report, lost } = await onceRunning(kit, applied, awaited, bounds)
  if (lost.length === 0) return report
  const { markets, survival } = standingOf(spec, report.nodes)
  const shortfall = Math.max(report.shortfall, missingFrom(markets), survival?.shortfall ?? 0)
  return { ...report, shortfall, ...(survival && { survival }) }
}
