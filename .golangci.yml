version: "2"
run:
  build-tags: [buckets, disable_grpc_modules, helm, oldest, ui]
linters:
  default: standard
  enable: [depguard, errorlint, forbidigo, misspell, revive, unconvert, unparam]
  settings:
    staticcheck:
      dot-import-whitelist: [github.com/onsi/gomega]
    # The import directions of docs/architecture.md. Each rule forbids the whole module, and then
    # allows the layers below. Tests may import anything.
    depguard:
      rules:
        api:
          files: ["${base-path}/api/**", "!$test"]
          deny: &module
          - pkg: github.com/millrace-dev/millrace
            desc: imports run cli → operator → controllers → control → planner → api, and runner, store → data
        planner:
          list-mode: lax
          files: ["${base-path}/pkg/**", "!$test"]
          deny: *module
          allow:
          - &api github.com/millrace-dev/millrace/api
          - &planner github.com/millrace-dev/millrace/pkg/planner
          - &protocol github.com/millrace-dev/millrace/internal/protocol
          - &spelling github.com/millrace-dev/millrace/internal/spelling
        control:
          list-mode: lax
          files: ["${base-path}/internal/control/**", "!$test"]
          deny: *module
          allow: [*api, *planner, *protocol, &control github.com/millrace-dev/millrace/internal/control/]
        controllers:
          list-mode: lax
          files: ["${base-path}/controllers/**", "!$test"]
          deny: *module
          allow: [*api, *planner, *protocol, *control]
        operator:
          list-mode: lax
          files: ["${base-path}/internal/operator/**", "!$test"]
          deny: *module
          allow:
          - *api
          - *planner
          - *protocol
          - *control
          - &controllers github.com/millrace-dev/millrace/controllers
          - &operator github.com/millrace-dev/millrace/internal/operator
          - github.com/millrace-dev/millrace/internal/data/blockio # The CLI cannot reach the stores, so the endpoint reads kept output for it.
        cli:
          list-mode: lax
          files: ["${base-path}/internal/cli/**", "!${base-path}/internal/cli/local/**", "!$test"]
          deny: *module
          allow:
          - *api
          - *planner
          - *protocol
          - *control
          - *controllers
          - *operator
          - *spelling
          - &config github.com/millrace-dev/millrace/config
          - &cli github.com/millrace-dev/millrace/internal/cli
        local: # The local cluster runs the stores in the CLI's own process.
          list-mode: lax
          files: ["${base-path}/internal/cli/local/**", "!$test"]
          deny: *module
          allow: [*api, *planner, *control, *protocol, *controllers, *operator, *config, *cli, &store github.com/millrace-dev/millrace/internal/store]
        protocol:
          list-mode: lax
          files: ["${base-path}/internal/protocol/**", "!$test"]
          deny: *module
          allow: [*protocol]
        data:
          list-mode: lax
          files: ["${base-path}/internal/data/**", "!$test"]
          deny: *module
          allow: [*protocol, &data github.com/millrace-dev/millrace/internal/data]
        runner:
          list-mode: lax
          files: ["${base-path}/internal/runner/**", "!$test"]
          deny: *module
          allow: [*protocol, *data, github.com/millrace-dev/millrace/internal/runner]
        store:
          list-mode: lax
          files: ["${base-path}/internal/store/**", "!$test"]
          deny: *module
          allow: [*protocol, *data, *store]
        no-kubernetes:
          files:
          - ${base-path}/internal/data/**
          - ${base-path}/internal/protocol/**
          - ${base-path}/internal/runner/**
          - ${base-path}/internal/store/**
          - "!$test"
          deny:
          - {pkg: k8s.io, desc: &small the runner is copied into every pod and must stay small}
          - {pkg: sigs.k8s.io, desc: *small}
        pure: # Only what has no I/O, goroutine, lock or randomness of its own.
          list-mode: strict
          files: ["${base-path}/internal/control/**", "${base-path}/pkg/**", "!$test"]
          allow:
          - *api
          - *planner
          - *control
          - *spelling
          - github.com/millrace-dev/millrace/internal/protocol/charset
          - github.com/millrace-dev/millrace/internal/protocol/location
          - github.com/millrace-dev/millrace/internal/protocol/references
          - github.com/millrace-dev/millrace/internal/protocol/wire
          - github.com/RoaringBitmap/roaring
          - github.com/netresearch/go-cron
          - github.com/zeebo/xxh3
          - google.golang.org/protobuf/proto
          - k8s.io/api/
          - k8s.io/apimachinery/pkg/api
          - k8s.io/apimachinery/pkg/labels
          - k8s.io/apimachinery/pkg/types
          - k8s.io/apimachinery/pkg/util/intstr
          - k8s.io/apimachinery/pkg/util/strategicpatch
          - k8s.io/utils/ptr
          - bytes
          - cmp
          - container/
          - crypto/sha256
          - encoding/
          - errors
          - fmt
          - iter
          - maps
          - math$
          - math/bits
          - net/netip
          - path$
          - reflect
          - regexp
          - slices
          - strconv
          - strings
          - time
          - unicode
    # Package time has both the types that pure code needs and the clock that it must not read.
    forbidigo:
      analyze-types: true
      forbid:
      - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
        msg: this code is given its time, so that the simulation can run it
      - pattern: \.Now$
        pkg: ^k8s.io/apimachinery/pkg/apis/meta/v1$
        msg: this code is given its time, so that the simulation can run it
      - pattern: ^fmt\.(Print|Scan).*$
        msg: this code has no I/O of its own
  exclusions:
    rules:
    - linters: [revive]
      path: _test\.go$
      text: dot-imports
    - linters: [forbidigo]
      path-except: ^(controllers|internal/control|pkg)/
    - linters: [forbidigo]
      path: _test\.go$
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/millrace-dev/millrace]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
