projects:
  - {billing_account_id: 01AB23-45CD67-89EF01, project.name: trial, project.id: trial, project.labels: "site:north"}
generators:
  - ComputeEngineGenerator:
      <<: &common {start_date: 2026-04-06, end_date: 2026-04-08, sku_id: CF4E-A0C7-E3BF, price: 0.5, usage.amount_in_pricing_units: 1, currency: USD}
      resource.name: alder
  - ComputeEngineGenerator: {<<: *common, resource.name: birch}
  - ComputeEngineGenerator: {<<: *common, resource.name: elsewhere}
  - PersistentDiskGenerator:
      {start_date: 2026-04-06, end_date: 2026-04-08, price: 0.18, capacity: 64, resource.name: pvc-ledger, disk_id: vol-0fee1, currency: USD}
