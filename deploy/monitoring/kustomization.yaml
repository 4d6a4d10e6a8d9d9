apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [service-monitor.yaml, alerts.yaml]
labels:
  - pairs: {app.kubernetes.io/name: ocp-usage}
configMapGenerator:
  - name: ocp-usage-dashboard
    files: [ocp-usage.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels: {grafana_dashboard: "1"}
