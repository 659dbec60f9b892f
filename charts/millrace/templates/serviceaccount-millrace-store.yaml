# Generated from config/ by `make manifests`. DO NOT EDIT.
# Stores have no rights. The account only gives their tokens a holder.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: millrace-store
  namespace: {{ toJson .Release.Namespace }}
  labels:
    app.kubernetes.io/name: millrace
automountServiceAccountToken: false
