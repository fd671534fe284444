#!/usr/bin/env bash
# PostgreSQL with pgvector. The tests start it themselves (tests/support/postgres.py).
set -euo pipefail
"$(dirname "$0")/../conda-install" postgres "initdb pg_ctl postgres" "postgresql=18" "pgvector>=0.8"
