# Adds up the quantities in files of orders. With keepGoing, one run finds every bad file and
# finishes all the others. orders-resumed.yaml then runs the rest.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: orders}
spec:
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
