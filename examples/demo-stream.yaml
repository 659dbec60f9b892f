# Running totals of the sacks sold of each grain. Each batch adds the files that are new to the totals of the batch before.
apiVersion: millrace.dev/v1alpha1
kind: Stream
metadata: {name: sales}
spec:
  every: 1s
  checkpoint: pvc://demo/checkpoint
  job:
    image: debian:stable-slim
    steps:
    - name: new
      read: {paths: ["pvc://demo/sales/*.tsv"], onlyNew: true}
    - name: before
      previous: totals
    - name: totals
      from: [before, new]
      shuffle: {by: Single}
      script: |
        awk '{ sacks[$1] += $2 } END { for (grain in sacks) print grain "\t" sacks[grain] }' | sort
      collect: true
