# The operator sees one namespace of the management cluster: the one that it runs in.
apiVersion: v1
kind: ServiceAccount
metadata: {name: multinic-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: multinic-operator}
rules:
  - apiGroups: [multinic.example.com]
    resources: [openstackconfigs]
    verbs: [get, list, watch]
  - apiGroups: [multinic.example.com]
    resources: [openstackconfigs/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create] # cannot be limited to a name
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [multinic-operator]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: multinic-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: multinic-operator}
subjects:
  - {kind: ServiceAccount, name: multinic-operator}
