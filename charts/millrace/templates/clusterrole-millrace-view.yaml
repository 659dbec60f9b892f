# Generated from config/ by `make manifests`. DO NOT EDIT.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: millrace-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    app.kubernetes.io/name: millrace
rules:
- apiGroups: [millrace.dev]
  resources: [caches, jobs, pools, stages, streams, tasksets]
  verbs: [get, list, watch]
# As the view role reads the logs of pods.
- apiGroups: [millrace.dev]
  resources: [logtickets]
  verbs: [create]
