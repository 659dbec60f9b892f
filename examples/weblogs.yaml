# Reads gzip logs in the combined format once, for two reports: each visitor's sessions, which end
# after 30 idle minutes, and the five most requested pages.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: weblogs}
spec:
  image: debian:stable-slim
  env: [{name: TZ, value: UTC}]
  steps:
  - name: hits # visitor, time, page
    read: {paths: ["pvc://data/logs/*.gz"]}
    script: |
      awk -v OFS='\t' '{
        split(substr($4, 2), t, "[/:]")
        month = (index("JanFebMarAprMayJunJulAugSepOctNovDec", t[2]) + 2) / 3
        print $1, mktime(t[3] " " month " " t[1] " " t[4] " " t[5] " " t[6]), $7
      }'
  - name: sessions # visitor, start, hits
    from: [hits]
    shuffle: {by: Hash, key: [1], sortBy: [{field: 2, numeric: true}]}
    script: |
      awk -v OFS='\t' '
        hits && ($1 != visitor || $2 - last > 1800) { print visitor, start, hits; hits = 0 }
        { if (!hits++) start = $2; visitor = $1; last = $2 }
        END { if (hits) print visitor, start, hits }'
    write: {path: "pvc://data/sessions"}
  - name: pages # hits, page
    from: [hits]
    shuffle: {by: Hash, key: [3]}
    script: cut -f3 | uniq -c | awk '{ print $1 "\t" $2 }'
  - name: top
    from: [pages]
    shuffle:
      by: Single
      sortBy: [{field: 1, numeric: true, descending: true}, {field: 2}]
    command: [head, -n, "5"]
    collect: true
