# Generated from config/ by `make manifests`. DO NOT EDIT.
# Stages, TaskSets and every status are the operator's alone to write: it trusts what they say.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: millrace-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    app.kubernetes.io/name: millrace
rules:
- apiGroups: [millrace.dev]
  resources: [jobs, streams]
  verbs: [create, update, patch, delete, deletecollection]
- apiGroups: [millrace.dev]
  resources: [caches]
  verbs: [delete, deletecollection]
- apiGroups: [millrace.dev]
  resources: [debugtickets]
  verbs: [create]
