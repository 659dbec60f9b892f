apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: millrace-manager
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      millrace.dev/component: manager
