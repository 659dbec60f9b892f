version: v2
inputs:
- directory: internal/wire
plugins:
- local: bin/protoc-gen-go
  out: internal/wire
  opt: paths=source_relative
- local: bin/protoc-gen-go-grpc
  out: internal/wire
  opt: paths=source_relative
