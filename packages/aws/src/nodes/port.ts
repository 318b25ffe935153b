import type { NodePort } from "@fleetkit/core/driver"
import { MAX_POOLS } from "../overrides.ts"
import type { Connection } from "../transport/connection.ts"
import { launch } from "./launch.ts"
import { listNodes } from "./list.ts"
import { terminate } from "./terminate.ts"

export function nodePort(connection: Connection): NodePort {
  return {
    // An account may launch 1,000 machines at once, and 2 a second after that.
    capabilities: { maxPools: MAX_POOLS, maxMachines: 1000, machinesPerSecond: 2 },
    launch: (request) => launch(connection, request),
    list: (selector) => listNodes(connection.ec2, selector),
    terminate: ({ machines }) => terminate(connection, machines),
  }
}
