# shellcheck shell=bash
# Sourced at the top of the repository. Installs development tools, under target/tools where it can.

tools=$PWD/target/tools
PATH=$PATH:/usr/sbin:$tools/conda/bin

install_python_tools() {
  local installed=$tools/python/requirements.txt
  cmp --silent scripts/requirements.txt "$installed" && return
  python3 -m venv "$tools/python" &&
    "$tools/python/bin/python" -m pip install --quiet --requirement scripts/requirements.txt &&
    cp scripts/requirements.txt "$installed"
}

install_node_tools() {
  npm install --silent --no-package-lock --no-audit --no-fund --ignore-scripts
}

# Takes PROGRAM:PACKAGE pairs. Fails if a program is missing and apt cannot be used.
install_debian() {
  local pair missing=() as_root=()
  for pair in "$@"; do
    command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  command -v apt-get >/dev/null && "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Takes a program, its version, and its package if that has another name. Fails if it is missing and there is no micromamba.
install_conda() {
  command -v "$1" >/dev/null && return
  local action=create
  [[ ! -d $tools/conda/conda-meta ]] || action=install
  command -v micromamba >/dev/null && micromamba "$action" --quiet --yes --prefix "$tools/conda" --channel conda-forge "${3:-$1}=$2"
}
