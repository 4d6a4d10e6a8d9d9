apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: eip-monitor
  namespace: eip-monitor
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: eip-monitor}
  endpoints:
    - {port: metrics, path: /metrics, interval: 30s}
