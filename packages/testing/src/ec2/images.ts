import { ACCOUNT_ID, type Action } from "./account.ts"
import { AwsError } from "./errors.ts"
import { matcher, named } from "./filters.ts"

export const X86_IMAGE = "ami-0123456789abcdef0"
const ARM_IMAGE = "ami-0123456789abcdef1"

/** Every well-formed image id exists, and all but one are x86. A Systems Manager alias suits any type. */
export function imageArch(id: string): string | undefined {
  if (id.startsWith("resolve:ssm:")) return undefined
  return id === ARM_IMAGE ? "arm64" : "x86_64"
}

function checkImageId(id: string): string {
  if (/^ami-\w+$/.test(id)) return id
  throw new AwsError("InvalidAMIID.Malformed", `Invalid id: "${id}" (expecting "ami-...")`)
}

export const describeImages: Action = (_account, params) => ({
  imagesSet: named(params.texts("ImageId"), checkImageId, () => [X86_IMAGE, ARM_IMAGE])
    .filter(matcher<string>(params, { "image-id": (id) => id, architecture: imageArch, state: () => "available" }))
    .map((id) => ({
      imageId: id,
      name: `linux-${imageArch(id)}`,
      imageState: "available",
      imageOwnerId: ACCOUNT_ID,
      architecture: imageArch(id),
      platformDetails: "Linux/UNIX",
      rootDeviceType: "ebs",
      rootDeviceName: "/dev/xvda",
    })),
})
