# Sorts tab-separated lines by their second field, greatest first, and then by their first.
# The parts, one after another, are in order. The shuffle does it all, so no step has a command.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: sort}
spec:
  image: debian:stable-slim
  steps:
  - name: scores
    read: {paths: ["pvc://data/scores"]}
  - name: sorted
    from: [scores]
    shuffle:
      by: Range
      partitions: 4
      sortBy: [{field: 2, numeric: true, descending: true}, {field: 1}]
    write: {path: "pvc://data/sorted"}
