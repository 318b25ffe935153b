import { MAX_FILE_BYTES, readBytes } from "@fleetkit/core/internal"
import type { Io } from "./terminal.ts"

/** Reads a file that the command line names, where `-` is standard input. `name` is what messages call it. */
export async function readOperand(path: string, { stdin }: Io): Promise<{ name: string; bytes: Uint8Array }> {
  if (path !== "-") return { name: path, bytes: await readBytes(path) }
  // Not /dev/stdin: Windows lacks it, and Linux cannot open it when a parent process supplies a socket.
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of stdin) {
    chunks.push(Buffer.from(chunk))
    size += Buffer.byteLength(chunk)
    if (size > MAX_FILE_BYTES) break
  }
  return { name: "stdin", bytes: Buffer.concat(chunks) }
}
