# yaml-language-server: $schema=node_modules/fleetkit/fleet.schema.json
name: training
capacity: { total: 16 }
machines:
  gpus: { model: L4, min: 1, max: 1 }
  vcpu: { min: 8, max: 8 }
# All sixteen or none, close together, and from your reservations where you have any.
atomic: true
distribution: { shape: any-single-zone }
placement: { strategy: cluster }
reservations: use-first
gcp: { instanceTemplate: base }
