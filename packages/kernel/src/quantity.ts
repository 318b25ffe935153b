/** A parsed Kubernetes quantity. */
export interface Quantity {
  /** The value in thousandths, rounded up. */
  readonly milli: bigint
}

const GRAMMAR = /^([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE])i|[eE]([+-]?\d+)|([numkMGTPE]))?$/
const POWER_OF_TEN: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 }
const BINARY_PREFIXES = "KMGTPE"
const BINARY_CAP = (2n ** 63n - 1n) * 10n ** 9n
const SMALL_POWERS = Array.from({ length: 19 }, (_, exponent) => 10n ** BigInt(exponent))
/** Far beyond any resource, and keeps `1e999999999` from becoming a billion digits. */
const MAX_DIGITS = 256

/** Divides by a positive number, rounding toward positive infinity. */
export const divideUp = (value: bigint, by: bigint): bigint => (value > 0n ? (value + by - 1n) / by : value / by)

const invalid = (text: unknown, why: string): RangeError => {
  const shown = typeof text === "string" ? JSON.stringify(text.slice(0, 64)) : `A value of type ${typeof text}`
  return new RangeError(`${shown} is not a quantity: ${why}`)
}

/** The exact value in billionths, rounded away from zero as Kubernetes does. */
export function parseNanos(text: string): bigint {
  if (typeof text !== "string") throw invalid(text, 'write it as a string, such as "4"')
  if (text.length > MAX_DIGITS) throw invalid(text, "it is too long")
  const match = text === "" ? null : GRAMMAR.exec(text)
  if (!match) throw invalid(text, "expected a number and an optional suffix, such as 500m, 2 or 16Gi")
  const [, sign, whole = "", fraction = "", binary, exponent, decimal] = match
  const bits = binary ? 10 * (BINARY_PREFIXES.indexOf(binary) + 1) : 0
  const power = decimal ? POWER_OF_TEN[decimal]! : Number(exponent ?? 0)
  const digits = whole + fraction
  // Kubernetes reads a missing number as zero, except with these suffixes.
  if (digits === "" && (bits >= 50 || power < -9)) throw invalid(text, "it has no digits")

  // Fifteen digits always fit a double, and that is the quicker way to a BigInt.
  const mantissa = BigInt(digits.length <= 15 ? Number(digits) : digits) << BigInt(bits)
  if (mantissa === 0n) return 0n
  if (power > MAX_DIGITS) throw invalid(text, "it is too large")
  const shift = Math.max(power + 9 - fraction.length, -MAX_DIGITS)
  const scaled = shift >= 0 ? mantissa * powerOfTen(shift) : divideUp(mantissa, powerOfTen(-shift))
  const magnitude = binary && scaled > BINARY_CAP ? BINARY_CAP : scaled
  return sign === "-" ? -magnitude : magnitude
}

const powerOfTen = (exponent: number): bigint => SMALL_POWERS[exponent] ?? 10n ** BigInt(exponent)

/** Thousandths, rounded up, from billionths. */
export const nanosToMilli = (nanos: bigint): bigint => divideUp(nanos, 1_000_000n)

/**
 * Parses a Kubernetes quantity such as `500m`, `16Gi` or `1e3`, exactly.
 *
 * @throws RangeError when the text is not a quantity.
 */
export function parseQuantity(text: string): Quantity {
  return { milli: nanosToMilli(parseNanos(text)) }
}

/** Writes thousandths as a quantity, in the largest binary unit that is exact. */
export function formatMilli(milli: bigint): string {
  if (milli % 1000n !== 0n) return `${milli}m`
  let value = milli / 1000n
  let suffix = ""
  for (const prefix of BINARY_PREFIXES) {
    if (value === 0n || value % 1024n !== 0n) break
    value /= 1024n
    suffix = `${prefix}i`
  }
  return `${value}${suffix}`
}
