version: v2
inputs:
- directory: internal/protocol/wire
plugins:
- local: bin/protoc-gen-go
  out: internal/protocol/wire
  opt: paths=source_relative
- local: bin/protoc-gen-go-grpc
  out: internal/protocol/wire
  opt: paths=source_relative
