import { type Checker, must } from "../ledger.ts"

/** A machine goes only if the drain hook would let it, whichever run planned its removal. */
export const nothingBusy = (): Checker => ({
  name: "nothing busy is removed",
  removed: ({ id }, { busy }) => must(!busy.has(id), () => `${id} is busy`),
})
