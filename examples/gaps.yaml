# Counts the requests for each status code. A few damaged logs do not stop the job: they are left
# out, and listed in the file _FAILED beside the counts.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: statuses}
spec:
  image: debian:stable-slim
  steps:
  - name: parse
    read: {paths: ["pvc://data/logs/*.gz"]}
    command:
    - awk
    - 'NF < 9 { print "line " NR " is cut short" >"/dev/stderr"; exit 65 } { print $9 }'
    fatalExitCodes: [65]
    maxFailedTasks: 10%
  - name: count
    from: [parse]
    shuffle: {by: Hash}
    command: [uniq, -c]
    write: {path: "pvc://data/statuses"}
