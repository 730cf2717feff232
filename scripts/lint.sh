#!/usr/bin/env bash
# Formatters, linters and type checkers.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh
scripts/install.sh rust-linters wasm32-wasip2 python-packages node-packages shellcheck clang-tidy
python=$tools/python/bin

cargo fmt --all --check
cargo clippy --release --locked --workspace --all-targets -- --deny warnings
cargo clippy --release --locked --package pybench --package pybench-criterion --all-features --target wasm32-wasip2 -- --deny warnings

"$python/ruff" format --check --quiet
"$python/ruff" check --quiet
rm -rf "$tools/bindings"
"$python/componentize-py" --quiet --wit-path wit --world python bindings "$tools/bindings"
MYPYPATH=$tools/bindings "$python/mypy" --python-version 3.14 guest-sdk examples
MYPYPATH=tests "$python/mypy" bench scripts

npx eslint
npx tsc

# One guest of the benchmark includes LZ4, which Cargo fetches.
lz4=$(cargo metadata --locked --format-version=1 | grep -o '"manifest_path":"[^"]*/lz4-sys-[^/]*' | cut -d '"' -f 4)/liblz4/lib
git ls-files -z '*.c' | xargs -0 -I '{}' clang-tidy --quiet '{}' -- -I guest-sdk/c -isystem "$lz4" -Wall -Wextra -Wno-unknown-attributes -Wno-unused-parameter
# Debian's clang is older than the one that builds this, and lacks three of its built-in functions.
clang-tidy --quiet --header-filter='\.hpp' guest-sdk/python/numpy/extension.cpp -- -std=c++20 -Wall -Wextra \
  '-D__builtin_elementwise_sqrt(x)=(x)' '-D__builtin_elementwise_copysign(x,y)=((x)*(y))' '-D__builtin_wasm_any_true_v128(x)=(x)[0]'
shellcheck --external-sources test.sh .ci/run scripts/*.sh
