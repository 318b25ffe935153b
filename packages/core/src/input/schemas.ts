// The pieces that the spec, catalog and plan schemas share.
import * as Schema from "effect/Schema"

export const Text: Schema.String = Schema.String.check(Schema.isMinLength(1, { expected: "some text" }))

export const wholeNumber = (least: number): Schema.Number =>
  Schema.Int.check(Schema.isGreaterThanOrEqualTo(least, { expected: `a whole number of ${least} or more` }))

export const Count: Schema.Number = wholeNumber(0)

export const Amount: Schema.Number = Schema.Finite.check(
  Schema.isGreaterThanOrEqualTo(0, { expected: "a number of 0 or more" }),
)

export const Positive: Schema.Number = Schema.Finite.check(Schema.isGreaterThan(0, { expected: "a number above 0" }))

export const MarketName: Schema.Literals<readonly ["on-demand", "spot"]> = Schema.Literals(["on-demand", "spot"])

/** Every key made required, so that comparing two types also compares their optional keys. */
type Filled<T, Depth extends readonly 0[] = []> = Depth["length"] extends 6
  ? T
  : T extends readonly (infer Item)[]
    ? readonly Filled<Item, [...Depth, 0]>[]
    : T extends object
      ? { readonly [Key in keyof T]-?: Filled<T[Key], [...Depth, 0]> }
      : T

type Same<A, B> = [A, B, Filled<A>, Filled<B>] extends [B, A, Filled<B>, Filled<A>] ? unknown : never

/** Ties a schema to a documented interface: it compiles only while the two describe the same values. */
export const schemaOf =
  <T>() =>
  <S extends Schema.Top>(schema: S & Same<S["Type"], T>): Schema.Codec<T> =>
    schema as Schema.Top as Schema.Codec<T>
