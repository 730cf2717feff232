#!/usr/bin/env bash
# Measures pybench beside its peers: scripts/bench.sh [TABLE]...
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh

install_python_tools
if install_conda python3.14 3.14 python; then
  PYTHON314=$(command -v python3.14)
  export PYTHON314
fi
cargo build --release --locked --bins --examples
cargo build --release --locked --package workloads --package published --examples
"$tools/python/bin/python" -B bench/main.py "$@"
