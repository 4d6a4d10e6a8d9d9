apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: eip-monitor
  namespace: eip-monitor
spec:
  groups:
    - name: eip-monitor
      rules:
        - alert: EipMonitorDown
          expr: absent(eip_monitor_up)
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Egress addresses are not being checked.
            description: Look at the pod.
        - alert: EipMonitorCannotReadCluster
          expr: eip_monitor_up == 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: The monitor cannot list the egress objects.
            description: The pod's log gives the cause.
        - alert: EipMonitorCannotReadAzure
          expr: eip_monitor_azure_up == 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The monitor cannot read every egress node's NIC.
            description: The pod's log gives the cause.
        - alert: EipMonitorSkipsInput
          expr: eip_monitor_problems > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Some objects or fields are malformed, and so are not checked.
            description: Run `eip-monitor status`, which names each one.
        - alert: EgressIPOutOfService
          expr: eip_monitor_critical_eip_objects_count + eip_monitor_eip_faults_no_working_address > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: An EgressIP object has no address that carries traffic.
            description: Run `eip-monitor status`, which names each object.
        - alert: EgressIPRefusedByCloud
          expr: eip_monitor_ocp_cpic_error > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: The cloud refuses to attach an egress address.
            description: Run `eip-monitor status`, which quotes the cloud's answer.
        - alert: EgressIPMismatch
          expr: eip_monitor_eip_cpic_mismatches_total > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: An EgressIP object and a CloudPrivateIPConfig disagree.
            description: Run `eip-monitor status`, which names each address.
        - alert: EgressIPNotPlacedAsConfigured
          expr: eip_monitor_eip_faults_unplaced + eip_monitor_eip_faults_not_in_spec > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The placed addresses of an EgressIP object are not those of its spec.
            description: Run `eip-monitor status`, which names each address.
        - alert: EgressIPNotAttached
          expr: eip_monitor_eip_faults_attached_elsewhere + eip_monitor_eip_faults_unconfirmed > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The cloud has not attached an egress address to its node.
            description: Look at the log of cloud-network-config-controller.
        - alert: EgressIPOnUnreadyNode
          expr: eip_monitor_eip_faults_node_not_ready > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: An egress address has not been moved off a node that is not ready.
            description: Run `eip-monitor status`, which names each address and its node.
        - alert: EgressIPDiffersFromNic
          expr: eip_monitor_eip_faults_missing_on_nic + eip_monitor_eip_faults_unexpected_on_nic > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: An Azure NIC does not hold the addresses that the cluster says.
            description: Run `eip-monitor status` with `--azure-auth`, which names each address.
        - alert: EgressIPUnhealthy
          expr: eip_monitor_health == 1
          for: 1h
          labels: {severity: info}
          annotations:
            summary: The egress addresses have had a warning for an hour.
            description: This also covers surplus addresses and nodes without the egress label.
        - alert: EgressNodeFull
          expr: eip_monitor_node_capacity_free <= 0 or eip_monitor_node_capacity_placeable <= 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Node {{ $labels.node }} can take no further egress address.
            description: Label another node as egress-assignable.
