# At two each night, counts the lines of the day before's logs.
apiVersion: millrace.dev/v1alpha1
kind: Stream
metadata: {name: nightly}
spec:
  schedule: "0 2 * * *"
  timeZone: Europe/Paris
  job:
    image: debian:stable-slim
    steps:
    - name: logs
      read: {paths: ["pvc://data/logs/$(MILLRACE_YESTERDAY)"]}
    - name: count
      from: [logs]
      shuffle: {by: Single}
      command: [wc, -l]
      write: {path: "pvc://data/reports/$(MILLRACE_YESTERDAY)", overwrite: true}
