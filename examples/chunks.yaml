# Splits a binary file, packs each chunk in another image, and joins the chunks in order.
# Gzip members laid end to end are one gzip file.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: chunks}
spec:
  image: debian:stable-slim
  steps:
  - name: split
    read: {paths: ["pvc://data/disk.img"], format: Bytes}
    command: [split, -b, 1M, -a, "6", "-", "$(MILLRACE_OUTPUT)/"]
    output: Files
  - name: pack
    from: [split]
    shuffle: {by: Each}
    image: busybox:stable
    script: gzip <"$MILLRACE_INPUTS/split/$MILLRACE_ITEM" >"$MILLRACE_OUTPUT/$MILLRACE_ITEM"
    output: Files
  - name: join
    from: [pack]
    shuffle: {by: Single}
    script: sort | xargs cat >"$MILLRACE_OUTPUT/disk.img.gz"
    output: Files
    write: {path: "pvc://data/packed"}
