import assert from "node:assert/strict"
import { type Driver, FleetkitError } from "@fleetkit/core"
import type { CloudEffect } from "@fleetkit/core/driver"
import { idsOf, isLive, refsOf, type Session, token } from "./session.ts"

/** Removes everything that carries the session's marks, and returns once listings agree that it is gone. */
export async function cleanUp(session: Session): Promise<void> {
  session.ignoreAbort()
  await session.harness.controls?.reset()
  const { nodes, groups, templates, placement }: Driver = session.driver
  const known = [...new Map(session.launched.map((machine) => [machine.id, machine])).values()]
  // Machines cost money, so those that are known go before the wait for the listings.
  if (known.length > 0) await session.attempt(nodes.terminate({ token: token(), machines: known }))

  const errors: string[] = []
  const remove = async (effect: CloudEffect<unknown>): Promise<void> => {
    const result = await session.attempt(effect)
    if (result instanceof FleetkitError) errors.push(result.message)
  }
  const expectNone = (what: string, left: readonly { id: string }[]): void =>
    assert.ok(left.length === 0, `Left behind, ${what}: ${idsOf(left).join(", ")}. ${errors.at(-1) ?? ""}`)

  await session.outwaitLag()
  await session.eventually(async () => {
    const ownGroups = groups ? await session.own(groups) : []
    for (const group of ownGroups) if (groups) await remove(groups.remove({ token: token(), group }))
    const machines = (await session.own(nodes)).filter(({ state }) => state !== "terminated")
    const live = refsOf(machines.filter(isLive))
    if (live.length > 0) await remove(nodes.terminate({ token: token(), machines: live }))
    expectNone("groups", ownGroups)
    expectNone("machines", machines)
  })
  await session.eventually(async () => {
    const ownTemplates = templates ? await session.own(templates) : []
    for (const template of ownTemplates) if (templates) await remove(templates.remove({ token: token(), template }))
    const ownPlacements = placement ? await session.own(placement) : []
    for (const group of ownPlacements) if (placement) await remove(placement.remove({ token: token(), group }))
    expectNone("templates", ownTemplates)
    expectNone("placement groups", ownPlacements)
  })
}
