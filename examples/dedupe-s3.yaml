# Keeps the first JSON line of each "id". The Secret "s3" holds AWS_ACCESS_KEY_ID,
# AWS_SECRET_ACCESS_KEY, AWS_REGION and, for a server other than Amazon's, AWS_ENDPOINT_URL.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: dedupe}
spec:
  image: debian:stable-slim
  podTemplate:
    spec:
      containers:
      - name: task
        envFrom: [{secretRef: {name: s3}}]
  steps:
  - name: keyed
    read: {paths: ["s3://events/raw/*.jsonl"]}
    command: [sed, -nE, 's/.*"id": *("[^"]*").*/\1\t&/p']
  - name: unique
    from: [keyed]
    shuffle: {by: Hash}
    script: awk -F'\t' '$1 != id; { id = $1 }' | cut -f2-
    write: {path: "s3://events/unique", compression: Gzip}
