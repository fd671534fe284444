#!/usr/bin/env bash
# Jaeger 2.12, from its Go module, where that release is numbered 1.75. Unoptimised, since it then compiles sooner.
set -euo pipefail
program=github.com/jaegertracing/jaeger/cmd/jaeger
[ ! -x "$TRISHIELD_TOOLS/bin/jaeger" ] || exit 0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
go mod init jaeger 2> log && go get -tool "$program@v1.75.0" 2>> log &&
  CGO_ENABLED=0 GOGC=400 go build -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' -o "$TRISHIELD_TOOLS/bin/jaeger" "$program" 2>> log ||
  { tail -n 20 log >&2; exit 1; }
