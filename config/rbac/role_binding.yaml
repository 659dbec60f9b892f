apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: millrace-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: millrace-manager
subjects:
- kind: ServiceAccount
  name: millrace-manager
  namespace: millrace-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: millrace-manager
  namespace: millrace-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: millrace-manager
subjects:
- kind: ServiceAccount
  name: millrace-manager
  namespace: millrace-system
