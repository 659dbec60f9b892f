# Generated from config/ by `make manifests`. DO NOT EDIT.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: millrace-manager
  namespace: {{ toJson .Release.Namespace }}
  labels:
    app.kubernetes.io/name: millrace
rules:
- apiGroups:
  - ""
  resourceNames:
  - millrace-ca
  resources:
  - configmaps
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - configmaps
  - secrets
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
  - patch
- apiGroups:
  - ""
  resourceNames:
  - millrace-authority
  resources:
  - secrets
  verbs:
  - get
  - update
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - millrace
  resources:
  - leases
  verbs:
  - get
  - update
