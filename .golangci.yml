version: "2"
run:
  build-tags: [helm, s3, ui]
linters:
  default: standard
  enable: [errorlint, misspell, revive, unconvert, unparam]
  settings:
    staticcheck:
      dot-import-whitelist: [github.com/onsi/gomega]
  exclusions:
    rules:
    - linters: [revive]
      path: _test\.go$
      text: dot-imports
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/millrace-dev/millrace]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
