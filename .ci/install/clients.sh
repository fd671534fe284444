#!/usr/bin/env bash
# Builds the Go and Java clients from this checkout, with their examples and test drivers, and installs Go's linter.
# Needs Go, Java 17 and Maven. Run it again after a change to either client.
set -euo pipefail
cd "$(dirname "$0")/../.."
bin="$TRISHIELD_TOOLS/bin"
built="$TRISHIELD_TOOLS/clients"
mkdir -p "$bin" "$built"

build_go() {
  go -C tests/clients/drivers/go build -o "$bin/trishield-go-driver" .
  for example in guard proxy; do
    go -C clients/go build -o "$bin/trishield-go-$example" "./examples/$example"
  done
  .ci/conda-install golangci-lint golangci-lint golangci-lint=2.12
}

launcher() {
  printf '#!/bin/sh\nexec java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp "%s" %s\n' "$2" "$3" > "$bin/trishield-java-$1"
  chmod +x "$bin/trishield-java-$1"
}

build_java() {
  export MAVEN_OPTS="${MAVEN_OPTS:-} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
  mvn --batch-mode --quiet --file clients/java install
  mvn --batch-mode --quiet --file tests/clients/drivers/java package
  rm -rf "${built:?}"/*
  mkdir "$built/client" "$built/driver"
  cp clients/java/target/{,dependency/}*.jar "$built/client"
  cp tests/clients/drivers/java/target/{,dependency/}*.jar "$built/driver"
  javac -Xlint:all,-classfile -Werror -cp "$built/client/*" -d "$built/examples" clients/java/examples/*.java
  launcher driver "$built/driver/*" Driver
  launcher guard "$built/client/*:$built/examples" Guard
  launcher proxy "$built/client/*:$built/examples" Proxy
}

build_go &
go_build=$!
build_java
wait "$go_build"
