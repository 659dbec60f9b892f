# Copies a topic, as far as it goes now, to JSON Lines.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: topic}
spec:
  steps:
  - name: records
    kafka: {brokers: ["kafka:9092"], topic: clicks, format: Envelope, secret: kafka}
    write: {path: "pvc://data/clicks"}
