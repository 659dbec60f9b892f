# Each file that arrives in inbox/ is read once. Its errors are added to errors/.
apiVersion: millrace.dev/v1alpha1
kind: Stream
metadata: {name: arrivals}
spec:
  every: 1s
  checkpoint: pvc://data/checkpoints/arrivals
  job:
    image: debian:stable-slim
    steps:
    - name: errors
      read: {paths: ["pvc://data/inbox/*.log"], onlyNew: true}
      command: [awk, /ERROR/]
      write: {path: "pvc://data/errors", append: true}
