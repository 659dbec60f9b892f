# Gives each view its page's title, though most views are of one page.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: hot-keys}
spec:
  image: debian:stable-slim
  steps:
  - name: views
    read: {paths: ["pvc://data/views"], format: JSON, columns: [page, visitor.id]}
  - name: pages
    read: {paths: ["pvc://data/pages.csv"], format: CSV, columns: [page, title]}
  - name: titled
    from: [views]
    join: [pages]
    shuffle: {by: Hash, splitHotKeys: true}
    command: [join, -t, "\t", "-", "$(MILLRACE_INPUTS)/pages"]
    write: {path: "pvc://data/titled"}
