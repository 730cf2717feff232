#!/usr/bin/env bash
# Installs those of the named development tools that are missing. Tests call it for what they need.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh

# Tests run side by side, and installers do not expect that.
mkdir -p "$tools"
exec 9>"$tools/lock"
flock 9

for name in "$@"; do
  case $name in
    python-packages) install_python_tools ;;
    node-packages) install_node_tools ;;
    rust-linters) rustup --quiet component add rustfmt clippy ;;
    wasm32-wasip2) rustup --quiet target add wasm32-wasip2 ;;
    chromium | cmake | git-lfs | shellcheck | clang-tidy) install_debian "$name:$name" ;;
    script) install_debian script:bsdutils ;;
    pgrep) install_debian pgrep:procps ;;
    slurm) ((EUID == 0)) && install_debian slurmctld:slurmctld slurmd:slurmd sbatch:slurm-client munged:munge ;;
    git-with-reftable)
      [[ $(git init -h 2>&1) == *ref-format* || -x $tools/git/bin/git ]] ||
        micromamba create --quiet --yes --prefix "$tools/git" --channel conda-forge 'git>=2.45'
      ;;
    actionlint) install_conda actionlint 1.7.12 ;;
    *) false ;;
  esac || { echo "cannot install $name here" >&2; exit 1; }
done
