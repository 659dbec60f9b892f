# Counts the read pairs and bases of each sample of a sequencing run, and the lengths of its unpaired reads.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: fastq}
spec:
  image: debian:stable-slim
  env: [{name: RUN, value: "2024-06-01"}]
  steps:
  - name: pairs
    # liver_R1.fastq.gz and liver_R2.fastq.gz go to one task, whose item is "liver".
    read:
      paths: ["pvc://data/runs/$(RUN)/*.fastq.gz"]
      format: Paths
      groupBy: '([^/]+)_R[12]\.fastq\.gz$'
      filesPerTask: 2
    script: |
      read -r forward
      read -r reverse
      gzip -dc "$forward" "$reverse" |
        awk 'NR % 4 == 2 { bases += length } END { print ENVIRON["MILLRACE_ITEM"] "\t" NR / 8 "\t" bases }'
    write: {path: "pvc://data/pairs/$(RUN)"}
  - name: lengths
    # Every task starts at the first of a read's four lines.
    read: {paths: ["pvc://data/runs/$(RUN)/unpaired.fastq"], linesPerRecord: 4, splitSize: 1Mi}
    command: [awk, "NR % 4 == 2 { print length }"]
  - name: histogram
    from: [lengths]
    shuffle: {by: Single}
    command: [awk, '{ n[$1]++ } END { for (size in n) print size "\t" n[size] }']
    collect: true
