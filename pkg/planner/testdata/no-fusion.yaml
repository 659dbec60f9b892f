# Each step but the last has one reason not to fuse with its parent.
image: debian
steps:
- {name: first, count: 0, script: x}
- {name: other-env, from: [first], script: x, env: [{name: A, value: b}]}
- {name: other-image, from: [other-env], script: x, image: busybox}
- {name: gives-files, from: [other-image], script: x, output: Files}
- {name: takes-files, from: [gives-files], script: x, collect: true}
- {name: from-collected, from: [takes-files], script: x, cache: {}}
- {name: from-cached, from: [from-collected], script: x}
- {name: from-awaited, from: [from-cached], script: x}
- {name: waits, from: [from-awaited], after: [from-cached], script: x}
- {name: same-pod, from: [waits], script: x, image: debian}
