import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { json } from "node:stream/consumers"
import type { Actions, Connection, Deletion, Offer, Order, Page, Receipt, Server } from "./api.ts"

const API_KEY = "fake"
const OFFER: Offer = {
  sites: ["north-1", "north-2", "north-3"],
  sizes: [
    { name: "small", cores: 2, memoryMiB: 8192, price: 0.1, preemptiblePrice: 0.04 },
    { name: "large", cores: 8, memoryMiB: 32_768, price: 0.36, preemptiblePrice: 0.12 },
  ],
}

/** What goes wrong. */
export interface Faults {
  /** The most live servers of each size. */
  stock?: Record<string, number>
  /** The most cores in the account. */
  quota?: number
  throttledWrites?: number
  lostReplies?: number
  pageSize?: number
  /** How many more reads succeed. */
  readsLeft?: number
  /** Servers that cannot be deleted. */
  locked?: readonly string[]
}

const coresOf = (size: string): number => OFFER.sizes.find(({ name }) => name === size)?.cores ?? 0

/** Acme's API, in memory. Write yours from the cloud's documentation, not from your driver. */
export class SimulatedAcme implements Actions {
  faults: Faults = {}
  writes = 0
  readonly servers = new Map<string, Server>()
  readonly #receipts = new Map<string, Receipt>()

  get live(): Server[] {
    return [...this.servers.values()].filter(({ status }) => status !== "deleted")
  }

  account = () => ({ id: "demo" })
  offer = () => OFFER

  create({ token, size, site, count, minCount, preemptible, tags }: Order): Receipt {
    const earlier = this.#receipts.get(token)
    if (earlier) return earlier

    const { stock, quota = Infinity } = this.faults
    const inStock = (stock?.[size] ?? Infinity) - this.live.filter((server) => server.size === size).length
    const coresLeft = quota - this.live.reduce((sum, server) => sum + coresOf(server.size), 0)
    const room = Math.min(count, inStock, Math.floor(coresLeft / coresOf(size)))
    const servers = Array.from({ length: room < minCount ? 0 : room }, () => {
      const number = this.servers.size + 1
      const address = `10.0.${number >> 8}.${number & 255}`
      const server: Server = { id: `srv-${number}`, address, status: "on", size, site, preemptible, tags }
      this.servers.set(server.id, server)
      return server
    })
    const receipt: Receipt =
      room < count ? { servers, shortage: room === inStock ? "SoldOut" : "OverQuota" } : { servers }
    this.#receipts.set(token, receipt)
    return receipt
  }

  list({ tags, from = "0" }: Parameters<Actions["list"]>[0]): Page {
    const matching = [...this.servers.values()].filter((server) =>
      Object.entries(tags).every(([key, value]) => server.tags[key] === value),
    )
    const end = Number(from) + (this.faults.pageSize ?? 100)
    return { servers: matching.slice(Number(from), end), ...(end < matching.length && { next: String(end) }) }
  }

  delete({ ids }: Parameters<Actions["delete"]>[0]): Deletion[] {
    return ids.map((id) => {
      if (!this.live.some((server) => server.id === id)) return { id, result: "already-deleted" }
      if (this.faults.locked?.includes(id)) return { id, result: "locked" }
      this.setStatus(id, "deleted")
      return { id, result: "deleted" }
    })
  }

  setStatus(id: string, status: Server["status"]): void {
    const server = this.servers.get(id)
    if (server) this.servers.set(id, { ...server, status })
  }

  /** Listens on loopback. */
  async serve(): Promise<{ connection: Connection; close: () => void }> {
    const http = createServer(async (request, response) => {
      if (request.headers.authorization !== `Bearer ${API_KEY}`) return void response.writeHead(401).end("Bad key.")
      const answer = this.#answer(request.url?.slice(1) ?? "", await json(request))
      if (answer === "lost") response.destroy()
      else response.writeHead(answer.status).end(JSON.stringify(answer.body))
    })
    await once(http.listen(0, "127.0.0.1"), "listening")
    const url = `http://127.0.0.1:${(http.address() as AddressInfo).port}`
    return { connection: { url, apiKey: API_KEY }, close: () => http.close().closeAllConnections() }
  }

  #answer(action: string, request: unknown): { status: number; body: unknown } | "lost" {
    if (action === "create" || action === "delete") {
      this.writes++
      if (this.#countDown("throttledWrites")) return { status: 429, body: "Slow down." }
      const body = this[action](request as never)
      return this.#countDown("lostReplies") ? "lost" : { status: 200, body }
    }
    if (action !== "account" && action !== "offer" && action !== "list") return { status: 404, body: "No such action." }
    if (this.faults.readsLeft !== undefined && !this.#countDown("readsLeft")) return { status: 500, body: "Sorry." }
    return { status: 200, body: this[action](request as never) }
  }

  /** Takes one from a counter, and says whether there was one to take. */
  #countDown(counter: "throttledWrites" | "lostReplies" | "readsLeft"): boolean {
    const left = this.faults[counter] ?? 0
    if (left > 0) this.faults[counter] = left - 1
    return left > 0
  }
}
