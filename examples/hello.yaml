# Four tasks greet. A shuffle brings equal words together, and two tasks count them.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: hello}
spec:
  image: debian:stable-slim
  steps:
  - name: greet
    items: [world, river, world, mill]
    script: printf 'hello\n%s\n' "$MILLRACE_ITEM"
  - name: counts
    from: [greet]
    shuffle: {by: Hash, partitions: 2}
    command: [uniq, -c]
    collect: true
