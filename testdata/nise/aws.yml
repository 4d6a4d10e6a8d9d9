generators:
  - EC2Generator:
      <<: &common {start_date: 2026-04-06, end_date: 2026-04-08, tags: {"resourceTags/user:site": north}}
      resource_id: 0a1de7
      instance_type: &machine {inst_type: m6i.2xlarge, vcpu: 8, cost: 0.5, rate: 0.5}
  - EC2Generator: {<<: *common, resource_id: 0b17c4, instance_type: *machine}
  - EC2Generator: {<<: *common, resource_id: 0e15e0, instance_type: *machine}
  - EBSGenerator: {<<: *common, resource_id: 0fee1, disk_size: 64, rate: 0.18}
  - DataTransferGenerator: {<<: *common, resource_id: 0b17c4, data_direction: in, amount: 2, rate: 0.02}
