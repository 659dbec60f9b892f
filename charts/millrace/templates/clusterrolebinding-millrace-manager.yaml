# Generated from config/ by `make manifests`. DO NOT EDIT.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: millrace-manager
  labels:
    app.kubernetes.io/name: millrace
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: millrace-manager
subjects:
- kind: ServiceAccount
  name: millrace-manager
  namespace: {{ toJson .Release.Namespace }}
