/** Two values this close, relatively, differ only by floating-point rounding. */
const ROUNDING = 4 * Number.EPSILON
/** A target is often a difference of sums, so it carries more noise than a weight does. */
const TARGET_NOISE = 1e-12
const LARGEST_DENOMINATOR = 2 ** 24
/** Leaves room below 2^53 for sums that pass the target. */
const LARGEST_UNITS = 2 ** 50

/** `value * scale`, made whole if only rounding keeps it from being so. */
export function toUnits(value: number, scale: number): number {
  const units = value * scale
  const whole = Math.round(units)
  return Math.abs(units - whole) <= units * ROUNDING ? whole : units
}

/** The least total, in units, that counts as reaching a target. */
export function unitsToReach(target: number, scale: number): number {
  const units = target * scale
  return units - Math.min(units * TARGET_NOISE, 0.25)
}

/** The denominator of a value as a small fraction, by continued fractions; 1 if it is no such fraction. */
function denominatorOf(value: number): number {
  let previous = 0
  let denominator = 1
  let rest = value % 1
  while (denominator <= LARGEST_DENOMINATOR) {
    if (Number.isInteger(toUnits(value, denominator))) return denominator
    const next = Math.floor(1 / rest) * denominator + previous
    previous = denominator
    denominator = next
    rest = (1 / rest) % 1
  }
  return 1
}

/** The greatest common divisor. NaN, which then spreads, if either number is not whole. */
export function gcd(a: number, b: number): number {
  if (!Number.isInteger(a) || !Number.isInteger(b)) return NaN
  while (b !== 0) {
    const rest = a % b
    a = b
    b = rest
  }
  return Math.abs(a)
}

/**
 * A multiplier that makes weights such as 0.1, 1/3 and 15.25 whole, so that their sums are exact. A weight that no
 * modest multiplier fits, such as pi, stays fractional and is summed in floating point.
 */
export function scaleFor(items: readonly { readonly weight: number }[], target: number): number {
  let scale = 1
  for (const { weight } of items) {
    if (Number.isInteger(weight) || Number.isInteger(toUnits(weight, scale))) continue
    const denominator = denominatorOf(weight)
    const finer = scale * (denominator / gcd(scale, denominator))
    if (finer * (target + weight) <= LARGEST_UNITS) scale = finer
  }
  return scale
}
