import { cheapestMix } from "fleetkit/kernel"
import { finish } from "./finish.js"

await finish(cheapestMix([{ weight: 4, price: 1 }], 10).counts)
