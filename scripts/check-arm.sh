#!/usr/bin/env bash
# Builds pybench for aarch64 Linux. Under qemu-user, that runs this machine's components, and builds their sources with
# the toolchains for Arm. It needs Debian, micromamba, and Linux 6.7 or later.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh

install_debian qemu-aarch64:qemu-user aarch64-linux-gnu-gcc:gcc-aarch64-linux-gnu /usr/aarch64-linux-gnu/lib/libc.so:libc6-dev-arm64-cross
# The qemu of Debian 12 aborts when a forked process starts a thread. That of its backports is only unpacked.
if [[ $(qemu-aarch64 --version) == *"version 7."* ]]; then
  [[ -d $tools/qemu/usr ]] || (
    mkdir -p "$tools/qemu/lists/partial" && cd "$tools/qemu"
    # shellcheck disable=SC2016 # It is apt that expands this.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Release: bookworm' | sort -u | head -n 1)
    echo "deb $mirror bookworm-backports main" >sources.list
    own=(-qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=none -o "Dir::State::Lists=$PWD/lists")
    apt-get "${own[@]}" update && apt-get "${own[@]}" download qemu-user/bookworm-backports && dpkg-deb --extract ./*.deb .
  )
  PATH=$tools/qemu/usr/bin:$PATH
fi
[[ -x $tools/arm/bin/node ]] ||
  micromamba create --quiet --yes --no-pyc --platform linux-aarch64 --prefix "$tools/arm" --channel conda-forge python=3.12 pip nodejs=20
RUSTUP_HOME=$tools/arm/rustup rustup --quiet toolchain install "$(rustc -V | cut -d ' ' -f 2)-aarch64-unknown-linux-gnu" \
  --force-non-host --no-self-update --profile minimal --target wasm32-wasip2
rustup --quiet target add aarch64-unknown-linux-gnu
CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc cargo build --release --locked --target aarch64-unknown-linux-gnu
cargo test --release --locked --test pybench -- --ignored --test-threads=1 arm::
