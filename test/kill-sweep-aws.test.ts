import { describeSweep } from "./kill-sweep/sweep.ts"

await describeSweep("aws")
