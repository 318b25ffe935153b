import type { Activity, AutoScalingGroup } from "@aws-sdk/client-auto-scaling"
import type { NodeGroupPort, NodeGroupState, ObservedFailure } from "@fleetkit/core/driver"
import * as Effect from "effect/Effect"
import type { AwsClient } from "../options.ts"
import type { TemplateReader } from "../templates/source.ts"
import type { Connection } from "../transport/connection.ts"
import { makeAutoScaling } from "./client.ts"
import { discover } from "./discover.ts"
import { hasFailed, isInterrupted, membersOf, remove, setDesired, sync, withdraw } from "./lowering.ts"

/** Auto Scaling groups, those of EKS included. */
export function nodeGroupPort(connection: Connection, readTemplate: TemplateReader, client?: AwsClient): NodeGroupPort {
  const api = makeAutoScaling(connection, client)
  return {
    similarity: "aws",
    discover: (selector) => discover({ api, ec2: connection.ec2, readTemplate }, selector),
    inspect: (name) =>
      Effect.map(Effect.all([api.group(name), api.launches(name)]), ([group, launches]) => ({
        ...stateOf(group, launches),
        interrupted: isInterrupted(group),
      })),
    sync: (name) => Effect.map(sync(api, name), ([group, launches]) => stateOf(group, launches)),
    grow: (name, size) => setDesired(api, name, size),
    withdraw: (name, size) => withdraw(api, name, size),
    remove: (name, members) => remove(api, name, members),
  }
}

const stateOf = (group: AutoScalingGroup, launches: readonly Activity[]): NodeGroupState => ({
  size: group.DesiredCapacity ?? 0,
  members: membersOf(group),
  failures: launches.filter(hasFailed).map(toFailure),
})

/** An activity has no field for the code. Newer messages include it, and older ones have only prose. */
export function toFailure({
  ActivityId = "",
  StatusMessage: message = "",
  StartTime,
  EndTime,
}: Activity): ObservedFailure {
  const outOfStock = /do not have sufficient|no Spot capacity/i.test(message)
  const code =
    /Instances\. ([A-Z][\w.]+) - /.exec(message)?.[1] ?? (outOfStock ? "InsufficientInstanceCapacity" : "LaunchFailed")
  return { id: ActivityId, code, message, at: (EndTime ?? StartTime)?.getTime() ?? 0 }
}
