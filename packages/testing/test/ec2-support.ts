import * as Ec2 from "@aws-sdk/client-ec2"
import { useWire } from "../../../test/support/wire.ts"
import type { Scenario } from "../src/model/scenario.ts"
import { createSimulator, type SimulatorOptions } from "../src/simulator.ts"
import { virtualClock } from "../src/virtual-clock.ts"

export const [A, B, C] = ["us-east-1a", "us-east-1b", "us-east-1c"]
export const BASE = { LaunchTemplateName: "base", Version: "$Latest" }

export type Override = Ec2.FleetLaunchTemplateOverridesRequest

export const pool = (InstanceType: Ec2._InstanceType, AvailabilityZone = A, more: Override = {}): Override => ({
  InstanceType,
  AvailabilityZone,
  ...more,
})

export const target = (total: number, market: "spot" | "on-demand" = "on-demand") => ({
  TargetCapacitySpecification: { TotalTargetCapacity: total, DefaultTargetCapacityType: market },
})

export const from = (LaunchTemplateName: string, Overrides: Override[]) => ({
  LaunchTemplateConfigs: [{ LaunchTemplateSpecification: { LaunchTemplateName, Version: "1" }, Overrides }],
})

export const idsOf = (reply: Ec2.CreateFleetResult): string[] =>
  (reply.Instances ?? []).flatMap((group) => group.InstanceIds ?? [])

export const codesOf = (reply: Ec2.CreateFleetResult) => (reply.Errors ?? []).map((error) => error.ErrorCode)

/** The error code that a call fails with, or `ok`. */
export const outcome = (call: Promise<unknown>): Promise<string> =>
  call.then(
    () => "ok",
    (error: Error & { Code?: string }) => error.Code ?? error.name,
  )

/** Call at the top of a test file. The result makes a simulated account with real clients. */
export function useAws() {
  const wire = useWire()
  return (scenario: Scenario = {}, options: SimulatorOptions = {}) => {
    const clock = virtualClock()
    const sim = createSimulator({ scenario, clock, ...options })
    const clients = wire(sim)
    const ec2 = clients.ec2()
    const fleet = (total: number, Overrides: Override[], more: Partial<Ec2.CreateFleetRequest> = {}) =>
      ec2.send(
        new Ec2.CreateFleetCommand({
          Type: "instant",
          LaunchTemplateConfigs: [{ LaunchTemplateSpecification: BASE, Overrides }],
          ...target(total),
          ...more,
        }),
      )
    async function instances(input: Ec2.DescribeInstancesRequest = {}): Promise<Ec2.Instance[]> {
      const found: Ec2.Instance[] = []
      for await (const page of Ec2.paginateDescribeInstances({ client: ec2 }, { ...input })) {
        found.push(...(page.Reservations ?? []).flatMap((reservation) => reservation.Instances ?? []))
      }
      return found
    }
    const terminate = (InstanceIds: string[]) => ec2.send(new Ec2.TerminateInstancesCommand({ InstanceIds }))
    return { sim, clock, clients, ec2, fleet, instances, terminate }
  }
}
