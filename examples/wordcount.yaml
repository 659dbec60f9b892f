# Counts the words of text files.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: wordcount}
spec:
  image: debian:stable-slim
  steps:
  - name: words
    read: {paths: ["pvc://data/books/*.txt"]}
    command: [awk, "{ for (i = 1; i <= NF; i++) print $i }"]
  - name: counts
    from: [words]
    shuffle: {by: Hash, aggregate: [{op: Count}]}
    write: {path: "pvc://data/counts"}
