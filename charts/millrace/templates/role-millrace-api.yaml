# Generated from config/ by `make manifests`. DO NOT EDIT.
# Anyone may knock at the port for the CLI, which answers only those who hold a ticket.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: millrace-api
  namespace: {{ toJson .Release.Namespace }}
  labels:
    app.kubernetes.io/name: millrace
rules:
- apiGroups: [""]
  resources: [services/proxy]
  resourceNames: ["https:millrace:api"]
  verbs: [get]
