import type { Driver } from "fleetkit"
import { aws } from "fleetkit/aws"

export const driverAt = (endpoint: string): Driver =>
  aws({ region: "us-east-1", endpoint, credentials: { accessKeyId: "fake", secretAccessKey: "fake" } })
