# p is built once. Readers that want the same shuffle share a layout.
image: debian
steps:
- {name: result, from: [r], shuffle: {by: Single}, collect: true}
- {name: r, from: [p, q], shuffle: {}, script: r}
- {name: q, from: [p], shuffle: {}, script: q}
- {name: p, count: 2, script: p}
