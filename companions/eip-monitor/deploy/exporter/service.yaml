apiVersion: v1
kind: Service
metadata:
  name: eip-monitor
  namespace: eip-monitor
  labels: {app.kubernetes.io/name: eip-monitor}
spec:
  selector: {app.kubernetes.io/name: eip-monitor}
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
