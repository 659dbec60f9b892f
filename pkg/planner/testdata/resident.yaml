# A resident step fuses with ordinary steps, but not with another that is resident.
image: busybox
steps:
- {name: clean, count: 4, script: x}
- {name: detect, from: [clean], resident: true, script: x}
- {name: crop, from: [detect], script: x}
- {name: label, from: [crop], resident: true, script: x}
- {name: format, from: [label], script: x, collect: true}
