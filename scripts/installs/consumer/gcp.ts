import type { Driver } from "fleetkit"
import { gcp } from "fleetkit/gcp"

export const driverAt = (endpoint: string): Driver =>
  gcp({ project: "demo", region: "us-central1", endpoint, accessToken: "fake" })
