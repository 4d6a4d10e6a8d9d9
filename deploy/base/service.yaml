apiVersion: v1
kind: Service
metadata:
  name: ocp-usage
spec:
  # It serves only metrics, which matter most while a pod is not ready.
  publishNotReadyAddresses: true
  ports:
    - {name: metrics, port: 9000, targetPort: metrics}
