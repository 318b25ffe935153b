# yaml-language-server: $schema=node_modules/fleetkit/fleet.schema.json
name: runners
# What one job gets: spot where there is any, and otherwise on-demand.
capacity: { total: 1, default: spot }
machines:
  vcpu: { min: 4, max: 4 }
  memoryGiB: { min: 16, max: 16 }
spot: { fallback: on-demand }
# Across all jobs.
limits: { maxNodes: 50 }
aws: { launchTemplate: { name: base } }
