import { type Checker, must } from "../ledger.ts"

/** Applying the spec that a fleet already meets writes nothing, to the cloud or the journal. */
export const quietWhenSettled = (): Checker => ({
  name: "a settled apply writes nothing",
  finished({ expect, cloudWrites, journalWrites }) {
    if (expect === "no writes")
      must(cloudWrites + journalWrites === 0, () => `${cloudWrites} cloud writes and ${journalWrites} journal writes`)
  },
})
