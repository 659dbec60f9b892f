# Apply this after orders.yaml has failed and its bad files have been repaired or removed.
# `millrace resume orders` makes the same Job.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: orders-r1}
spec:
  resume: {job: orders}
  image: debian:stable-slim
  keepGoing: true
  steps:
  - name: sum
    read: {paths: ["pvc://data/orders/*.txt"], filesPerTask: 1}
    command: [awk, '$2 !~ /^[0-9]+$/ { print "no number: " $0 >"/dev/stderr"; exit 65 } { sum += $2 } END { print sum }']
    fatalExitCodes: [65]
  - name: total
    from: [sum]
    shuffle: {by: Single}
    command: [awk, '{ total += $1 } END { print total }']
    collect: true
