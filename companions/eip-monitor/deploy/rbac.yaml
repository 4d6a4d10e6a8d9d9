# All that eip-monitor needs: to list three kinds of object.
apiVersion: v1
kind: Namespace
metadata:
  name: eip-monitor
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: eip-monitor
  namespace: eip-monitor
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: eip-monitor
rules:
  - apiGroups: [k8s.ovn.org]
    resources: [egressips]
    verbs: [list]
  - apiGroups: [cloud.network.openshift.io]
    resources: [cloudprivateipconfigs]
    verbs: [list]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: eip-monitor
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: eip-monitor
subjects:
  - kind: ServiceAccount
    name: eip-monitor
    namespace: eip-monitor
