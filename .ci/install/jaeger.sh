#!/usr/bin/env bash
# This build of Jaeger has no OTLP port, so the tests export to its Zipkin port.
set -euo pipefail
"$(dirname "$0")/../conda-install" jaeger jaeger-all-in-one jaeger-all-in-one=1.31
