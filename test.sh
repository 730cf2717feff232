#!/usr/bin/env bash
# ./test.sh         every linter and test, after installing what is missing
# ./test.sh NAME    the tests with NAME in their path, which install just what they need
# ./test.sh core    the core's tests, which need no wasmtime
set -euo pipefail
cd "$(dirname "$0")"
source scripts/tools.sh

# Whether a file, module or function outside the core has this in its name.
is_known_outside_core() {
  local places=(runner/engine/src runner/src tests)
  [[ -n $(find "${places[@]}" -name "*$1*" -print -quit) ]] || grep -rqE --include='*.rs' "(fn|mod) \w*$1" "${places[@]}"
}

run_named() {
  local name=$1 build=(--release) log
  if [[ $name == core ]]; then
    name='' build=(--package pybench-core)
  elif ! is_known_outside_core "${name%%::*}"; then
    build=(--package pybench-core)
  fi
  log=$(mktemp)
  cargo test --locked "${build[@]}" -- --include-ignored --skip the_go_recipe --skip under_qemu "$name" | tee "$log"
  grep -q '^test .* ok$' "$log" || { echo "no test has \`$1\` in its path" >&2; exit 1; }
  rm "$log"
}

# Names a check that this machine cannot run. In CI that is a failure.
left_out=()
leave_out() {
  left_out+=("LEFT OUT: $1")
  if [[ ${CI:-0} != 0 && ${CI:-} != false ]]; then
    echo "cannot run $1" >&2
    exit 1
  fi
}

run_all() {
  scripts/install.sh script pgrep chromium
  scripts/lint.sh
  local extra=()
  if scripts/install.sh actionlint; then
    extra+=(docs::the_workflows)
  else
    leave_out "the check of the docs' workflows, which needs actionlint or micromamba"
  fi
  if scripts/install.sh slurm; then
    extra+=(slurm::a_real_cluster)
  else
    leave_out "the test on a real Slurm, which needs root and Debian's Slurm packages"
  fi
  if unshare --map-root-user --mount true 2>/dev/null; then
    extra+=(safety::a_noexec_cache)
  else
    leave_out "the test of a noexec cache, which needs a mount namespace"
  fi

  cargo test --release --locked --package pybench --package example-mlp
  cargo test --release --locked
  if ((${#extra[@]})); then
    cargo test --release --locked -- --ignored "${extra[@]}"
  fi
  printf '%s\n' "${left_out[@]:-every check ran and passed}"
}

if (($#)); then
  for name in "$@"; do run_named "$name"; done
else
  run_all
fi
