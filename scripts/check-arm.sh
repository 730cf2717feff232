#!/usr/bin/env bash
# Builds pybench for aarch64 Linux, and has it run this machine's components under qemu-user. It needs Debian, and
# Linux 6.7 or later.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh

install_debian qemu-aarch64:qemu-user aarch64-linux-gnu-gcc:gcc-aarch64-linux-gnu /usr/aarch64-linux-gnu/lib/libc.so:libc6-dev-arm64-cross
rustup --quiet target add aarch64-unknown-linux-gnu
CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc cargo build --release --locked --target aarch64-unknown-linux-gnu
cargo test --release --locked --test pybench -- --ignored arm::
