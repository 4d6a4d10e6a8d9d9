generators:
  - VMGenerator:
      <<: &common {start_date: 2026-04-06, end_date: 2026-04-07, usage_quantity: 24, resource_rate: 0.5, tags: {site: north}}
      instance_id: /subscriptions/trial/resourceGroups/ocp/providers/Microsoft.Compute/virtualMachines/alder
  - VMGenerator:
      <<: *common
      instance_id: /subscriptions/trial/resourceGroups/ocp/providers/Microsoft.Compute/virtualMachines/birch
  - VMGenerator:
      <<: *common
      instance_id: /subscriptions/trial/resourceGroups/ocp/providers/Microsoft.Compute/virtualMachines/elsewhere
  - ManagedDiskGenerator:
      <<: *common
      usage_quantity: 1
      resource_rate: 0.384
      meter_name: P6 Disks
      instance_id: /subscriptions/trial/resourceGroups/ocp/providers/Microsoft.Compute/disks/pvc-ledger
