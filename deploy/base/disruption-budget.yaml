apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ocp-usage
spec:
  maxUnavailable: 1
  # An outage of the store makes every pod unready, and must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: ocp-usage}
