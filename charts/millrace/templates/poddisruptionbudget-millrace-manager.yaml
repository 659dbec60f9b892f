# Generated from config/ by `make manifests`. DO NOT EDIT.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: millrace-manager
  namespace: {{ toJson .Release.Namespace }}
  labels:
    app.kubernetes.io/name: millrace
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      millrace.dev/component: manager
