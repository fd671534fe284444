# The Maven build runs this in clients/java, with the programs that it has fetched.
version: v2
clean: true
inputs:
  - directory: ../../protos
managed:
  enabled: true
  disable:
    - file_option: java_package
  override:
    - file_option: java_multiple_files
      value: true
plugins:
  - protoc_builtin: java
    protoc_path: target/tools/protoc.exe
    out: target/generated-sources/stubs
  - local: target/tools/protoc-gen-grpc-java.exe
    out: target/generated-sources/stubs
