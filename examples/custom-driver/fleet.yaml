# yaml-language-server: $schema=node_modules/fleetkit/fleet.schema.json
name: workers
# Acme knows nothing of weights or zone shapes. Fleetkit supplies both.
capacity: { total: 48, onDemand: 24, default: spot, unit: vcpu }
machines: [small, large]
distribution: { shape: even }
extensions: { acme: debian-13 }
