import type { ImportResult } from "@fleetkit/core"
import { parseDocument, refuse, translate } from "@fleetkit/core/internal"

/** Options for {@link importSpecs}. */
export interface ImportOptions {
  /** What messages call the text. It also names a fleet that has no name of its own. */
  readonly fileName?: string
}

/**
 * Turns the input of `aws ec2 create-fleet --cli-input-json`, or the output of `terraform show -json`, into specs. It
 * keeps the source's defaults, lists every setting that it could not carry, and calls no cloud.
 *
 * @throws A `FleetkitError` that names the cause, if nothing can be imported.
 *
 * @example
 * ```ts
 * import { readFile } from "node:fs/promises"
 * import { importSpecs } from "fleetkit"
 *
 * const { fleets, notes } = await importSpecs(await readFile("create-fleet.json"))
 * console.log(fleets[0]?.spec, notes)
 * ```
 */
export async function importSpecs(text: string | Uint8Array, options: ImportOptions = {}): Promise<ImportResult> {
  const { fileName } = options
  if (fileName && /\.(?:tf|tfplan)$/iu.test(fileName)) {
    const message =
      "Terraform's own files are not read. Run `terraform plan -out plan`, and import the output of `terraform show -json plan`"
    throw refuse("InvalidSpec", [{ field: "", message }])
  }
  const document = parseDocument(text, { name: fileName })
  const [{ awsImporter }, { gcpImporter }] = await Promise.all([
    import("@fleetkit/aws/import"),
    import("@fleetkit/gcp/import"),
  ])
  return translate(document, fileName ?? "fleet", [awsImporter, gcpImporter])
}
