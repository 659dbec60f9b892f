# Prepares records on many cheap pods, and scores them on a few dear ones.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: slots}
spec:
  image: debian:stable-slim
  parallelism: 200
  slotsPerPod: 8
  steps:
  - name: prepare
    count: 12
    script: echo "$MILLRACE_INDEX"
  - name: score
    from: [prepare]
    parallelism: 4
    slotsPerPod: 1
    # resources: {limits: {nvidia.com/gpu: 1}}
    command: [awk, "{ print $1 * $1 }"]
    collect: true
