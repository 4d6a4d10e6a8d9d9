generators:
  - OCPGenerator:
      start_date: 2026-04-06
      end_date: 2026-04-08
      nodes:
        - node_name: alder
          resource_id: 0a1de7
          cpu_cores: 8
          memory_gig: 32
          namespaces:
            billing:
              pods:
                - {pod_name: ledger, cpu_request: 2, cpu_limit: 2, mem_request_gig: 4, mem_limit_gig: 4, pod_seconds: 3600, labels: "label_team:finance"}
              volumes:
                - volume_name: pvc-ledger
                  csi_volume_handle: vol-0fee1
                  volume_request_gig: 16
                  volume_claims:
                    - {volume_claim_name: books, pod_name: ledger, capacity_gig: 16}
        - node_name: birch
          resource_id: 0b17c4
          cpu_cores: 8
          memory_gig: 32
          namespaces:
            search:
              pods:
                - {pod_name: indexer, cpu_request: 4, cpu_limit: 4, mem_request_gig: 8, mem_limit_gig: 8, pod_seconds: 3600, labels: "label_team:discovery"}
