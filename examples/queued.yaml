# A job that waits on purpose. Apply it while the job of busy.yaml runs.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: queued}
spec:
  image: debian:stable-slim
  pool: small
  steps:
  - name: work
    count: 1
    command: [echo, done]
    collect: true
