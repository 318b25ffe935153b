import type { World } from "../model/world.ts"

export function createAwsFace(world: World): (request: Request) => Promise<Response> {
  return async (request) => world.calls.unhandled({ cloud: "aws", action: request.method, write: false, params: {} })
}
