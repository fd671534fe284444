# `buf generate` writes the Go stubs. The Java build makes its own, from clients/java/buf.gen.yaml.
version: v2
clean: true
managed:
  enabled: true
  override:
    - file_option: go_package_prefix
      value: trishield.invalid
plugins:
  - local: [go, -C, clients/go/tools, tool, protoc-gen-go]
    out: clients/go/v1
    opt: module=trishield.invalid/trishield/v1
  - local: [go, -C, clients/go/tools, tool, protoc-gen-go-grpc]
    out: clients/go/v1
    opt: module=trishield.invalid/trishield/v1
