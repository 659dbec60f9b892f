# Steps come in any order. One-to-one steps fuse, and a shuffle cuts.
image: debian
steps:
- {name: format, from: [counts], command: [sed, s/ //], write: {path: "pvc://out/counts"}}
- {name: counts, from: [lower], shuffle: {}, command: [uniq, -c]}
- {name: lower, from: [words], command: [tr, A-Z, a-z]}
- {name: words, read: {paths: ["pvc://books/*.txt"]}, command: [tr, -s, " ", "\n"]}
