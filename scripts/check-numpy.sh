#!/usr/bin/env bash
# Runs NumPy's own tests in the sandbox: scripts/check-numpy.sh [test_umath]...
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh

install_python_tools
cargo build --release --locked
"$tools/python/bin/python" -B scripts/check_numpy.py "$@"
