#!/usr/bin/env bash
# Debian's Chromium, for the console's tests. It needs many system libraries, so it is installed system-wide.
set -euo pipefail
if ! command -v chromium > /dev/null; then
  as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core
fi
mkdir -p "$TRISHIELD_TOOLS/bin"
[ -x "$TRISHIELD_TOOLS/bin/chromium" ] || ln -sf "$(command -v chromium)" "$TRISHIELD_TOOLS/bin/chromium"
