// The client for Acme, a made-up cloud. Your cloud's SDK takes its place.

export interface Order {
  /** Acme answers a repeated token as it did the first time. */
  readonly token: string
  readonly size: string
  readonly site: string
  readonly image: string
  readonly count: number
  /** With fewer than this in stock, Acme creates none. */
  readonly minCount: number
  readonly preemptible: boolean
  readonly tags: Readonly<Record<string, string>>
}

export interface Server extends Pick<Order, "size" | "site" | "preemptible" | "tags"> {
  readonly id: string
  readonly address: string
  readonly status: "on" | "off" | "deleted"
}

export interface Receipt {
  readonly servers: readonly Server[]
  /** Why there are fewer than were ordered. */
  readonly shortage?: "SoldOut" | "OverQuota"
}

export interface Page {
  readonly servers: readonly Server[]
  readonly next?: string
}

export interface Deletion {
  readonly id: string
  readonly result: "deleted" | "already-deleted" | "locked"
}

export interface Offer {
  readonly sites: readonly string[]
  readonly sizes: readonly { name: string; cores: number; memoryMiB: number; price: number; preemptiblePrice: number }[]
}

/** Each action, with its request and its reply. */
export interface Actions {
  account(request: object): { id: string }
  offer(request: object): Offer
  create(request: Order): Receipt
  list(request: { tags: Order["tags"]; from?: string }): Page
  delete(request: { ids: readonly string[] }): Deletion[]
}

export class ApiError extends Error {
  readonly status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }
}

export interface Connection {
  readonly url: string
  readonly apiKey: string
}

/** Sends one request, once. Retries are Fleetkit's. */
export async function send<Name extends keyof Actions>(
  { url, apiKey }: Connection,
  name: Name,
  request: Parameters<Actions[Name]>[0],
  signal: AbortSignal,
): Promise<ReturnType<Actions[Name]>> {
  const headers = { authorization: `Bearer ${apiKey}`, "content-type": "application/json" }
  const reply = await fetch(`${url}/${name}`, { method: "POST", headers, body: JSON.stringify(request), signal })
  if (!reply.ok) throw new ApiError(reply.status, await reply.text())
  return (await reply.json()) as ReturnType<Actions[Name]>
}
