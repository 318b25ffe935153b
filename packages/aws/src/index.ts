/**
 * The AWS driver.
 *
 * @module fleetkit/aws
 */
export { aws } from "./aws.ts"
export type { AwsClient, AwsOptions, AwsRateLimits, Ec2RequestEditors, Ec2Requests } from "./options.ts"
