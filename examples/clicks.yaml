# Keeps a count of the clicks on each page. Each batch adds what is new in Kafka to the counts of the batch before.
apiVersion: millrace.dev/v1alpha1
kind: Stream
metadata: {name: clicks}
spec:
  every: 1s
  checkpoint: pvc://data/checkpoints/clicks
  job:
    image: debian:stable-slim
    steps:
    - name: new
      kafka: {brokers: ["kafka:9092"], topic: clicks}
      command: [awk, '{ print $1 "\t" 1 }']
    - name: before
      previous: totals
    - name: totals
      from: [before, new]
      shuffle: {by: Hash}
      command: [awk, '{ n[$1] += $2 } END { for (k in n) print k "\t" n[k] }']
      write: {path: "pvc://data/totals", overwrite: true}
