#!/usr/bin/env bash
# Ollama's CPU build. The tests fetch a small model from Hugging Face and import it (tests/support/ollama.py).
set -euo pipefail
"$(dirname "$0")/../conda-install" ollama ollama "ollama=*=cpu*"
