# `kubectl explain openstackconfig.spec` describes every field.
apiVersion: multinic.example.com/v1alpha1
kind: OpenstackConfig
metadata:
  name: east
spec:
  vmNames: # server UUIDs
    - 5e000000-0000-4000-8000-000000000001
  # To find servers as they come and go, add this, or use it in place of vmNames:
  # serverSelector: {namePattern: "worker-[0-9]+", metadata: {cluster: east}}
  subnetIDs: # never the subnet of the primary interface
    - 5b000000-0000-4000-8000-000000000001
  credentials:
    projectID: 7d1c0a5e9b3f4c2d8e6a4b2c0d9f8e7a
    k8sProviderID: east
    secretRef: {name: cloud}
  kubeconfigSecretRef: {name: east}
  # To deliver through the middle API, replace the line above with:
  # violaTokenSecretRef: {name: viola}
  # settings: {violaEndpoint: "https://multinic-api.multinic-api.svc"}
