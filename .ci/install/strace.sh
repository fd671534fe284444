#!/usr/bin/env bash
set -euo pipefail
command -v strace >/dev/null || { apt-get update -qq && apt-get install -y -qq strace; }
