// A NodePool's requirements on machines, as a spec's.
import type { Bounds } from "@fleetkit/core"
import { distinct } from "../overrides.ts"
import { gpuModel, isArm } from "../type-names.ts"
import { type Constraint, type Constraints, WIDER } from "./constraints.ts"

const INSTANCE = "karpenter.k8s.aws/instance-"

export function machinesOf(constraints: Constraints): object {
  const { named, ...patterns } = patternsOf(constraints)
  return {
    vcpu: rangeOf(constraints.take(`${INSTANCE}cpu`)),
    memoryGiB: rangeOf(constraints.take(`${INSTANCE}memory`), 1024),
    gpus: gpusOf(constraints),
    arch: archOf(constraints.take("kubernetes.io/arch"), named),
    ...patterns,
  }
}

function rangeOf(constraint: Constraint, scale = 1): Partial<Record<keyof Bounds, number | undefined>> {
  const listed = constraint.expect(/^\d+$/u, "a whole number").listed()?.map(Number)
  const { min, max } = listed ? { min: Math.min(...listed), max: Math.max(...listed) } : constraint.bounds()
  if ((min ?? 0) > (max ?? Infinity)) constraint.refuse()
  if (!listed) constraint.drop(WIDER, ["NotIn"])
  else if (max! - min! >= listed.length)
    constraint.note(`became the range ${min} to ${max}, so the spec also allows the values between`)
  return { min: min && min / scale, max: max && max / scale }
}

function gpusOf(constraints: Constraints): object | undefined {
  const labels = ["count", "name", "manufacturer", "memory"].map((fact) => constraints.take(`${INSTANCE}gpu-${fact}`))
  const [count, name, maker, memory] = labels as [Constraint, Constraint, Constraint, Constraint]
  const needed = labels.find((label) => !label.allowsNone)
  if (labels.some((label) => label.allowsOnlyNone)) return needed?.refuse() ?? { max: 0 }
  if (!needed) {
    for (const label of labels) label.drop("a GPU type that machines.include names is allowed in spite of it")
    return undefined
  }
  const models = name.listed()
  if (!models) name.drop(WIDER, ["NotIn"])
  const makers = maker.listed()?.join()
  const soleMaker = makers === "nvidia" || makers === "amd" ? makers : undefined
  for (const label of soleMaker ? [memory] : [maker, memory]) label.drop(WIDER)
  const { min, max } = rangeOf(count)
  return {
    min: min || 1,
    max,
    model: models?.length === 1 ? gpuModel(models[0]!) : models?.map(gpuModel),
    maker: soleMaker,
  }
}

/** `named` holds the types or families that the pool lists, if it does. */
function archOf(constraint: Constraint, named: readonly string[] | undefined): string {
  const allowed = ["amd64", "arm64"].filter((arch) => constraint.allows(arch))
  if (allowed.length === 0) constraint.refuse()
  if (allowed.length === 1) return allowed[0] === "arm64" ? "arm64" : "x86_64"
  if (named?.every(isArm)) return "arm64"
  constraint.note(
    "machines.arch is x86_64, since one image has one architecture; give the Arm types a fleet of their own",
  )
  return "x86_64"
}

// A category is the letters that start a type's name. These start with another, which `t*` would match too.
const LONGER_CATEGORIES = ["dl", "gr", "hpc", "im", "inf", "is", "mac", "trn"]
const GENERATIONS = ["1", "2", "3", "4", "5", "6", "7", "8", "9"]

const longerThan = (category: string) =>
  LONGER_CATEGORIES.filter((other) => other !== category && other.startsWith(category))

/** Karpenter counts the likes of `u-6tb1` as the first generation. */
const seriesPattern = (category: string, generation: string): string =>
  category === "u" && generation === "1" ? "u-*" : `${category}${generation}*`

interface Patterns {
  readonly include: readonly string[]
  readonly exclude: readonly string[]
  readonly named: readonly string[] | undefined
  /** Present where no list of series holds it. */
  readonly generation?: ReturnType<typeof rangeOf> | undefined
}

/** The narrowest label that lists its values gives `include`, and the others thin it out or give `exclude`. */
function patternsOf(constraints: Constraints): Patterns {
  const take = (key: string) => constraints.take(key).expect(/^[\w.-]+$/u, "a name with no wildcard")
  const type = take("node.kubernetes.io/instance-type")
  const [family, category, size] = [take(`${INSTANCE}family`), take(`${INSTANCE}category`), take(`${INSTANCE}size`)]
  const generation = constraints.take(`${INSTANCE}generation`).expect(/^\d+$/u, "a whole number")
  for (const label of [type, family, category, size])
    label.drop("the label is not a number", ["Gt", "Lt", "Gte", "Lte"])
  const familyPasses = (name: string) => {
    const [, letters = "", number = ""] = /^([a-z]+)(?:-\d+tb)?(\d+)/u.exec(name) ?? []
    return family.allows(name) && category.allows(letters) && generation.allows(number)
  }
  const passing = (label: Constraint, passes: (name: string) => boolean) => {
    const names = label.listed()?.filter(passes)
    return names?.length === 0 ? label.refuse() : names
  }

  const types = passing(type, (name) => familyPasses(name.split(".")[0]!) && size.allows(name.split(".")[1] ?? ""))
  if (types) return { include: types, exclude: [], named: types }

  const [families, categories, sizes] = [passing(family, familyPasses), category.listed(), size.listed()]
  const heads = families ?? categories?.map((letters) => `${letters}*`)
  const include = sizes
    ? (heads ?? ["*"]).flatMap((head) => sizes.map((each) => `${head}.${each}`))
    : (families?.map((name) => `${name}.*`) ?? heads ?? [])
  const exclude = [
    ...type.excluded(),
    ...(sizes ? [] : size.excluded().map((each) => `*.${each}`)),
    ...(families ? [] : [...family.excluded().map((name) => `${name}.*`), ...otherSeries(category, generation)]),
  ]
  return {
    include,
    exclude: distinct(exclude),
    named: families,
    ...(!heads && { generation: generationsOf(generation) }),
  }
}

/** A range would lose the likes of `u-6tb1`, which have no generation in a spec. So it serves only above the first. */
function generationsOf(generation: Constraint): Patterns["generation"] {
  if (!generation.allows("1")) return rangeOf(generation)
  generation.drop(WIDER, ["In", "NotIn", "Lt", "Lte"])
  return undefined
}

/** Patterns for the series that the pool's categories and generations rule out. */
function otherSeries(category: Constraint, generation: Constraint): string[] {
  const categories = category.listed()
  if (!categories) {
    return category
      .excluded()
      .flatMap((letters) =>
        longerThan(letters).length === 0
          ? [`${letters}*`]
          : GENERATIONS.map((number) => seriesPattern(letters, number)),
      )
  }
  const unwanted = GENERATIONS.filter((number) => !generation.allows(number))
  if (unwanted.length === GENERATIONS.length) generation.refuse()
  return categories.flatMap((letters) => [
    ...unwanted.map((number) => seriesPattern(letters, number)),
    ...longerThan(letters).flatMap((other) => (categories.includes(other) ? [] : [`${other}*`])),
  ])
}
