import { type Checker, isOurs, must, reportOf } from "../ledger.ts"

/** A destroy that returns, with no machine kept and no other writer, leaves nothing but machines that are shutting down. */
export const destroyLeavesNothing = (): Checker => ({
  name: "destroy leaves nothing",
  finished(run, { simulator, fleet }) {
    if (run.request.kind !== "destroy") return
    const report = reportOf(run)
    must(
      report !== undefined || run.expect === undefined,
      () => `the destroy ended with ${String(run.outcome as Error | "killed")}`,
    )
    if (!report || run.raced || (report.kept.length > 0 && run.expect === undefined)) return
    const others = simulator.truth.leftovers().filter((each) => each.resource !== "machine" && isOurs(each))
    const left = [...fleet, ...others].map(({ id }) => id)
    must(left.length === 0, () => `${left.join(", ")} left`)
  },
})
