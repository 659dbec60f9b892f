# The claim of a Paths read follows its descendants. Files that pass through stay files.
image: debian
podTemplate:
  spec:
    volumes: [{name: nfs, nfs: {server: nas, path: /}}]
    containers: [{name: task, volumeMounts: [{name: nfs, mountPath: /nfs}]}]
steps:
- {name: list, read: {paths: ["pvc://video/*.mp4"], format: Paths}}
- {name: split, from: [list], shuffle: {by: RoundRobin}, script: x, output: Files}
- {name: gather, from: [split], shuffle: {by: Each}, write: {path: /nfs/out}}
- {name: notify, count: 1, after: [gather], script: x}
