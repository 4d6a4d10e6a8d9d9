# The identity that the operator (in direct mode) or the middle API has in a workload cluster.
# It can neither delete an object nor write a status.
apiVersion: v1
kind: Namespace
metadata: {name: multinic-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: multinic-writer, namespace: multinic-system}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: multinic-writer, namespace: multinic-system}
rules:
  - apiGroups: [multinic.io]
    resources: [multinicnodeconfigs]
    verbs: [get, list, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: multinic-writer, namespace: multinic-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: multinic-writer}
subjects:
  - {kind: ServiceAccount, name: multinic-writer, namespace: multinic-system}
---
# Nodes are read to check that each exists, and runs on the server that its spec is for.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: multinic-node-reader}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: multinic-node-reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: multinic-node-reader}
subjects:
  - {kind: ServiceAccount, name: multinic-writer, namespace: multinic-system}
---
# Kubernetes fills in `token` and `ca.crt`, from which the kubeconfig is made.
apiVersion: v1
kind: Secret
metadata:
  name: multinic-writer
  namespace: multinic-system
  annotations: {kubernetes.io/service-account.name: multinic-writer}
type: kubernetes.io/service-account-token
