# Joins two CSV exports on the customer's id. Records arrive as tab-separated lines, and both sides
# reach the last step sorted by their first field, as join(1) wants them.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: join}
spec:
  image: debian:stable-slim
  steps:
  - name: customers # id, name
    read: {paths: ["pvc://data/customers.csv"], format: CSV, skipHeader: true}
  - name: orders # order, customer, amount; the key moves to the front
    read: {paths: ["pvc://data/orders.csv"], format: CSV, skipHeader: true}
    command: [awk, -F, "\t", -v, "OFS=\t", "{ print $2, $1, $3 }"]
  - name: joined # id, name, order, amount
    from: [orders]
    join: [customers]
    shuffle: {by: Hash}
    command: [join, -t, "\t", "$(MILLRACE_INPUTS)/customers", "-"]
    write: {path: "pvc://data/joined"}
