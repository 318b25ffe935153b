import type { ImportResult } from "@fleetkit/core"
import { parseDocument, translate } from "@fleetkit/core/internal"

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
 */
export async function importSpecs(text: string | Uint8Array, options: ImportOptions = {}): Promise<ImportResult> {
  return importDocument(parseDocument(text, { name: options.fileName }), options.fileName ?? "fleet")
}

export async function importDocument(document: unknown, fileName: string): Promise<ImportResult> {
  const [{ awsImporter }, { gcpImporter }] = await Promise.all([
    import("@fleetkit/aws/import"),
    import("@fleetkit/gcp/import"),
  ])
  return translate(document, fileName, [awsImporter, gcpImporter])
}
