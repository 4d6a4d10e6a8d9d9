apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: ocp-usage
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: ocp-usage}
  endpoints:
    - {port: metrics, path: /metrics, interval: 30s}
