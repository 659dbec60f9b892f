# A job that retries on purpose. It stands for calls to a service that fails twice for one of the items.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: flaky}
spec:
  image: debian:stable-slim
  steps:
  - name: fetch
    items: [north, south, east, west]
    script: |
      sleep 0.5
      if [ "$MILLRACE_ITEM" = east ] && [ "$MILLRACE_ATTEMPT" -lt 3 ]; then
        echo "503 Service Unavailable" >&2
        exit 22
      fi
      echo "$MILLRACE_ITEM"
    collect: true
