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
  resources: [caches, jobs, pools, stages, streams, tasksets]
  verbs: [get, list, watch]
# As the view role reads the logs of pods.
- apiGroups: [millrace.dev]
  resources: [logtickets]
  verbs: [create]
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
  resources: [jobs, streams]
  verbs: [create, update, patch, delete, deletecollection]
- apiGroups: [millrace.dev]
  resources: [caches]
  verbs: [delete, deletecollection]
- apiGroups: [millrace.dev]
  resources: [debugtickets]
  verbs: [create]
---
# Anyone may knock at the port for the CLI, which answers only those who hold a ticket.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: millrace-api
  namespace: millrace-system
rules:
- apiGroups: [""]
  resources: [services/proxy]
  resourceNames: ["https:millrace:api"]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: millrace-api
  namespace: millrace-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: millrace-api
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:authenticated
