# A job that is slow on purpose. It counts each visitor's views of each page, and most views are of one page.
# With key: [1, 2], the work is spread evenly.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: skewed}
spec:
  image: debian:stable-slim
  steps:
  - name: views # page, visitor
    count: 4
    script: |
      awk 'BEGIN { for (i = 0; i < 10000; i++) print (i % 10 < 6 ? "/home" : "/page" i % 1000) "\tvisitor" i % 499 }'
  - name: visits # page, visitor, views
    from: [views]
    shuffle: {by: Hash, key: [1], partitions: 8}
    # The sleep stands for work that grows with the input.
    script: |
      awk '{ n[$0]++ } NR % 500 == 0 { system("sleep 0.1") } END { for (pair in n) print pair "\t" n[pair] }'
    write: {path: "pvc://data/visits", overwrite: true}
