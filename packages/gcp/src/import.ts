// Translations for `fleetkit import`. They load no SDK.
import type { Importer } from "@fleetkit/core/internal"
import { fromGroupManager } from "./import/group-manager.ts"

export const gcpImporter: Importer = {
  fleets: { google_compute_region_instance_group_manager: fromGroupManager },
  unsupported: {
    google_compute_instance_group_manager: "only regional managed instance groups are read, not zonal ones",
  },
}
