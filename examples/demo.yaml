# The ten commonest words in Go's source. Each task counts first, so that little is shuffled.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: go-words}
spec:
  image: debian:stable-slim
  steps:
  - name: words
    read: {paths: ["pvc://go/**/*.go"]}
    command: [tr, -cs, A-Za-z, '\n']
  - name: count
    from: [words]
    script: |
      awk 'length > 2 { n[$0]++ } END { for (word in n) print word "\t" n[word] }'
  - name: sum
    from: [count]
    shuffle: {by: Hash, unsorted: true}
    script: |
      awk '{ n[$1] += $2 } END { for (word in n) print n[word] "\t" word }'
  - name: top
    from: [sum]
    shuffle:
      by: Single
      sortBy: [{field: 1, numeric: true, descending: true}, {field: 2}]
    command: [head, -n, "10"]
    collect: true
