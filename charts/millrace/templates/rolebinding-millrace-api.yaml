# Generated from config/ by `make manifests`. DO NOT EDIT.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: millrace-api
  namespace: {{ toJson .Release.Namespace }}
  labels:
    app.kubernetes.io/name: millrace
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: millrace-api
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:authenticated
