apiVersion: multinic.example.com/v1alpha1
kind: OpenstackConfig
metadata: {name: east, namespace: default}
spec:
  serverSelector:
    namePattern: worker-[0-9]+
    metadata: {cluster: east}
  subnetName: storage
  credentials:
    projectID: 7d1c0a5e9b3f4c2d8e6a4b2c0d9f8e7a
    k8sProviderID: east
    secretRef: {name: cloud}
  kubeconfigSecretRef: {name: east}
