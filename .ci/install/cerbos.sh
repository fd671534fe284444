#!/usr/bin/env bash
# Cerbos, as its makers publish it on npm. The platform's package holds the program itself.
set -euo pipefail
prefix="$TRISHIELD_TOOLS/cerbos"
version=0.51.0
if [ ! -f "$prefix/.$version" ]; then
  npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$prefix" "cerbos@$version"
  touch "$prefix/.$version"
fi
mkdir -p "$TRISHIELD_TOOLS/bin"
ln -sf "$(find "$prefix/node_modules/@cerbos" -type f -name 'cerbos*' -perm -u+x)" "$TRISHIELD_TOOLS/bin/cerbos"
