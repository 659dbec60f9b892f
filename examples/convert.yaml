# Turns CSV files into Parquet, with a folder for each day. Up to 100 bad records are listed in _FAILED.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: convert}
spec:
  steps:
  - name: orders
    read:
      paths: ["pvc://data/exports/*.csv"]
      format: CSV
      columns: [day, customer, amount]
      maxBadRecords: 100
    write:
      path: "pvc://data/orders"
      overwrite: true
      format: Parquet
      columns:
      - {name: day, type: Date}
      - {name: customer}
      - {name: amount, type: Decimal, scale: 2}
      partitionBy: [day]
