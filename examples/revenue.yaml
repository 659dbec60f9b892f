# Counts and adds up each customer's orders, from the Parquet files that convert.yaml writes.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: revenue}
spec:
  steps:
  - name: orders
    read: {paths: ["pvc://data/orders"], format: Parquet, columns: [customer, amount]}
  - name: revenue
    from: [orders]
    shuffle:
      aggregate: [{op: Count}, {op: Sum, field: 2}]
    write:
      path: "pvc://data/revenue"
      format: CSV
      columns: [{name: customer}, {name: orders, type: Int}, {name: revenue, type: Decimal, scale: 2}]
