#!/usr/bin/env bash
# Installs the committed HEAD in each documented way, and runs every starter with the sources gone.
# It builds pybench four times, so ./test.sh leaves it out.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone --quiet . "$work/checkout"
cd "$work/checkout"

export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$work/target}
cargo install --quiet --locked --root "$work/git" --git "file://$PWD" pybench-runner
cargo package --quiet --locked --no-verify --package pybench-core --package pybench-engine --package pybench-runner
for crate in core engine runner; do
  mkdir -p "$work/unpacked/$crate"
  tar -xzf "$CARGO_TARGET_DIR/package/pybench-$crate"-*.crate -C "$work/unpacked/$crate" --strip-components 1
done
cargo install --quiet --locked --root "$work/path" --path runner
python3 -m venv "$work/wheel"
"$work/wheel/bin/pip" wheel --quiet --wheel-dir "$work/wheels" .
cd "$work"
rm -rf checkout
# The libraries are on no registry, so the packaged program is pointed at their packages.
cargo install --quiet --locked --root "$work/crate" --path unpacked/runner \
  --config "patch.crates-io.pybench-core.path='$work/unpacked/core'" \
  --config "patch.crates-io.pybench-engine.path='$work/unpacked/engine'"
rm -rf unpacked
wheel/bin/pip install --quiet --no-index wheels/*.whl
unset CARGO_TARGET_DIR CI

export PYBENCH_CACHE_DIR=$work/cache
for way in git path crate wheel; do
  for language in rust python js c; do
    cd "$(mktemp -d "$work/project.XXXX")"
    "$work/$way/bin/pybench" init --lang "$language" >/dev/null
    "$work/$way/bin/pybench" >/dev/null
    verdict=$("$work/$way/bin/pybench" --check)
    echo "$way, $language: ${verdict##*$'\n'}"
  done
done
