# Run this every night. "words" runs only for the books that are new or have changed since the
# last run; the counts of the others come from the cache.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {generateName: library-}
spec:
  image: debian:stable-slim
  steps:
  - name: words
    read: {paths: ["pvc://data/books/*.txt"]}
    command: [wc, -w]
    cache: {per: Input, ttl: 48h}
  - name: total
    from: [words]
    shuffle: {by: Single}
    command: [awk, '{ total += $1 } END { print total }']
    collect: true
