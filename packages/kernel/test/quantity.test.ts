import fc from "fast-check"
import { expect, it } from "vitest"
import { formatMilli, parseQuantity } from "../src/quantity.ts"

it.each([
  ["1", 1000n],
  ["1n", 1n],
  [".5", 500n],
  ["1.", 1000n],
  ["1.5Gi", 1_610_612_736_000n],
  ["1E", 10n ** 21n],
  ["1E3", 1_000_000n],
  ["Gi", 0n],
  ["e-9", 0n],
  ["9Ei", (2n ** 63n - 1n) * 1000n],
  ["1e-999999999", 1n],
  ["0e999999999", 0n],
])("reads %s", (text, milli) => expect(parseQuantity(text)).toEqual({ milli }))

it.each([
  "",
  " 1",
  "1\n",
  "1K",
  "1ki",
  "1GB",
  "1e",
  "1e1.5",
  "1e3m",
  "Pi",
  "e-10",
  "١",
  "1e999999999",
  "9".repeat(300),
])("refuses %j", (text) => expect(() => parseQuantity(text)).toThrow(/is not a quantity/))

it("reads back what it writes", () => {
  const amounts = fc.tuple(fc.bigInt(-99_999n, 99_999n), fc.constantFrom(1n, 1000n, 1_024_000n, 1000n << 30n))
  fc.assert(
    fc.property(amounts, ([count, unit]) => parseQuantity(formatMilli(count * unit)).milli === count * unit),
    { seed: 1 },
  )
})
