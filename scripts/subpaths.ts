import manifest from "../package.json" with { type: "json" }

/** One module that users import. */
export interface Subpath {
  /** What users write, such as `fleetkit/aws`. */
  readonly specifier: string
  /** Its file's name in `dist` and `api`, without the extension. */
  readonly name: string
  /** Its source, from the root of the checkout. */
  readonly source: string
}

/** The public modules. The export map in package.json is the only list of them. */
export const subpaths: readonly Subpath[] = Object.entries(manifest.exports).flatMap(([path, target]) =>
  typeof target === "string"
    ? []
    : [{ specifier: manifest.name + path.slice(1), name: path.slice(2) || "index", source: target["fleetkit-source"] }],
)
