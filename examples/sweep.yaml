# Tries six learning rates on a small gradient descent, one task each, and keeps the best run.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: sweep}
spec:
  image: debian:stable-slim
  steps:
  - name: train # rate, loss
    items: ["0.001", "0.01", "0.1", "0.3", "0.9", "1.1"]
    script: |
      awk '{
        for (step = 0; step < 10; step++) w -= $1 * 2 * (w - 3)
        printf "%s\t%.3g\n", $1, (w - 3) ^ 2
      }'
  - name: best
    from: [train]
    shuffle: {by: Single, sortBy: [{field: 2, numeric: true}]}
    command: [head, -n, "1"]
    collect: true
