# Generated from config/ by `make manifests`. DO NOT EDIT.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: millrace-manager
  namespace: {{ toJson .Release.Namespace }}
  labels:
    app.kubernetes.io/name: millrace
