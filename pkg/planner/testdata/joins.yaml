image: debian
steps:
- {name: orders, read: {paths: ["s3://shop/orders"], format: CSV}}
- {name: users, read: {paths: ["pvc://crm/users.csv"], format: CSV}}
- {name: joined, from: [orders], join: [users], shuffle: {}, script: x}
- {name: scored, from: [joined], broadcast: [users], script: x}
- {name: sorted, from: [orders], shuffle: {by: Range}}
- {name: union, from: [sorted, scored], write: {path: "s3://shop/out"}}
