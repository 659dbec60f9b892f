# A team has two slots in all. While both of its pools are busy, "interactive" gets twice the share
# of "nightly"; otherwise either may use both. Pools belong to the cluster, not to a namespace.
apiVersion: millrace.dev/v1alpha1
kind: Pool
metadata: {name: team}
spec: {mode: Fair, maxSlots: 2}
---
apiVersion: millrace.dev/v1alpha1
kind: Pool
metadata: {name: interactive}
spec: {parent: team, weight: 2}
---
apiVersion: millrace.dev/v1alpha1
kind: Pool
metadata: {name: nightly}
spec: {parent: team}
---
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: report}
spec:
  image: debian:stable-slim
  pool: nightly
  steps:
  - name: work # Prints when it began and ended, in milliseconds. No more than two overlap.
    count: 6
    script: echo "$(date +%s%3N) $(sleep 0.5; date +%s%3N)"
    collect: true
