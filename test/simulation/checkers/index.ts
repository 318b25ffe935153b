import type { Checker } from "../ledger.ts"
import { allOrNothing } from "./all-or-nothing.ts"
import { converges } from "./converges.ts"
import { destroyLeavesNothing } from "./destroy-leaves-nothing.ts"
import { honestAnswers } from "./honest-answers.ts"
import { keyLaunchesOnce } from "./key-launches-once.ts"
import { limitsHold } from "./limits-hold.ts"
import { noDoubleLaunch } from "./no-double-launch.ts"
import { noOverRemoval } from "./no-over-removal.ts"
import { nothingBusy } from "./nothing-busy.ts"
import { nothingForeign } from "./nothing-foreign.ts"
import { quietWhenSettled } from "./quiet-when-settled.ts"
import { savedPlanBinds } from "./saved-plan-binds.ts"

export const newCheckers = (): Checker[] =>
  [
    nothingForeign,
    nothingBusy,
    keyLaunchesOnce,
    noDoubleLaunch,
    noOverRemoval,
    limitsHold,
    savedPlanBinds,
    allOrNothing,
    honestAnswers,
    converges,
    quietWhenSettled,
    destroyLeavesNothing,
  ].map((make) => make())
