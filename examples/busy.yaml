# A pool of one slot, and a job that keeps that slot for ten minutes. queued.yaml then has to wait.
apiVersion: millrace.dev/v1alpha1
kind: Pool
metadata: {name: small}
spec: {maxSlots: 1}
---
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: busy}
spec:
  image: debian:stable-slim
  pool: small
  steps:
  - name: work
    count: 1
    command: [sleep, "600"]
