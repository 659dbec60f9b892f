# For an hour, later jobs of the namespace reuse the output of "words" and skip its stage, as long
# as the step, its image and its input files are the same. The last step is free to change.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: longest-word}
spec:
  image: debian:stable-slim
  steps:
  - name: words
    read: {paths: ["pvc://data/books/*.txt"]}
    command: [awk, '{ for (i = 1; i <= NF; i++) print length($i) "\t" $i }']
    cache: {ttl: 1h}
  - name: longest
    from: [words]
    shuffle:
      by: Single
      sortBy: [{field: 1, numeric: true, descending: true}, {field: 2}]
    command: [head, -n, "1"]
    collect: true
