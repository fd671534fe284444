#!/usr/bin/env bash
# The LiteLLM proxy, in a virtual environment of its own because it pins libraries that TriShield also uses.
set -euo pipefail
prefix="$TRISHIELD_TOOLS/litellm"
if [ ! -f "$prefix/.installed" ]; then
  uv venv --quiet --clear "$prefix"
  uv pip install --quiet --python "$prefix/bin/python" "litellm[proxy]"
  touch "$prefix/.installed"
fi
mkdir -p "$TRISHIELD_TOOLS/bin"
ln -sf "$prefix/bin/litellm" "$TRISHIELD_TOOLS/bin/litellm"
