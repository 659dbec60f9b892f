# A stage stores or writes, and a cache holds output as it is, so relays do the rest.
image: debian
steps:
- {name: clean, count: 4, script: x, cache: {}, write: {path: "pvc://data/clean"}}
- {name: grouped, from: [clean], shuffle: {}, script: x, collect: true, write: {path: "pvc://data/grouped"}}
- {name: sample, from: [clean], script: x}
