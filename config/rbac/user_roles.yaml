apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: millrace-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [millrace.dev]
  resources: [caches, jobs, pools, stages, tasksets]
  verbs: [get, list, watch]
---
# Stages, TaskSets and every status are the operator's alone to write: it trusts what they say.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: millrace-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [millrace.dev]
  resources: [jobs]
  verbs: [create, update, patch, delete, deletecollection]
- apiGroups: [millrace.dev]
  resources: [caches]
  verbs: [delete, deletecollection]
