import { lineAt, Unreadable } from "./limits.ts"

/** A file's text, whatever Unicode encoding and line ends it was saved with. */
export function decodeText(source: string | Uint8Array): string {
  const decoded = typeof source === "string" ? source : decodeBytes(source)
  // DOS tools end a file with Ctrl-Z, and a tool that adds a byte-order mark may add a second.
  const text = decoded
    .replace(/^\ufeff+/u, "")
    .replaceAll(/\r+\n?/gu, "\n")
    .replace(/\cZ\n?$/u, "")
  const nul = text.indexOf("\0")
  if (nul !== -1) throw new Unreadable("a NUL character: this is a binary or damaged file, not text", lineAt(text, nul))
  return text
}

function decodeBytes(bytes: Uint8Array): string {
  const [a, b, c, d] = bytes
  if ((a === 0x1f && b === 0x8b) || (a === 0x50 && b === 0x4b && c === 3 && d === 4)) {
    throw new Unreadable("this is a compressed file; unpack it first")
  }
  // With no mark, the zero bytes around a first character in ASCII give the encoding away.
  if (a === 0 && b === 0 && (c === 0xfe || (c === 0 && d !== 0))) return decodeUtf32(bytes, false)
  if (a !== 0 && c === 0 && d === 0 && (b === 0 || (a === 0xff && b === 0xfe))) return decodeUtf32(bytes, true)
  if ((a === 0xfe && b === 0xff) || (a === 0 && b !== 0)) return decodeStrictly(bytes, "utf-16be")
  if ((a === 0xff && b === 0xfe) || (a !== 0 && b === 0)) return decodeStrictly(bytes, "utf-16le")
  return decodeStrictly(bytes, "utf-8")
}

function decodeStrictly(bytes: Uint8Array, encoding: string): string {
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes)
  } catch {
    // Guessing a legacy code page could silently change a label.
    const text = new TextDecoder(encoding).decode(bytes)
    const reason = `these bytes are not ${encoding.toUpperCase()} text; save the file as UTF-8`
    throw new Unreadable(reason, lineAt(text, text.indexOf("\ufffd")))
  }
}

function decodeUtf32(bytes: Uint8Array, littleEndian: boolean): string {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength)
  let text = ""
  try {
    for (let at = 0; at < bytes.length; at += 4) text += String.fromCodePoint(view.getUint32(at, littleEndian))
  } catch {
    throw new Unreadable("these bytes are not UTF-32 text; save the file as UTF-8", lineAt(text, text.length))
  }
  return text
}
