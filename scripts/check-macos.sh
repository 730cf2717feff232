#!/usr/bin/env bash
# Builds and links pybench for macOS on Arm, with Zig in place of Apple's tools. Nothing here can run the result.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh

home=$tools/macos
if [[ ! -x $home/bin/cargo-zigbuild ]]; then
  python3 -m venv "$home"
  "$home/bin/pip" install --quiet cargo-zigbuild==0.25.1 ziglang==0.16.0
fi
rustup --quiet target add aarch64-apple-darwin

# Zig knows the symbols of the C library. For Apple's other libraries, this takes a file, its place on a Mac, and those in use.
describe() {
  local symbols=("${@:3}")
  mkdir -p "$(dirname "$home/$1")"
  printf -- '--- !tapi-tbd\ntbd-version: 4\ntargets: [arm64-macos]\ninstall-name: %s\n' "$2" >"$home/$1"
  printf 'exports:\n  - targets: [arm64-macos]\n    symbols: [%s]\n...\n' "$(IFS=,; echo "${symbols[*]/#/_}")" >>"$home/$1"
}
describe_framework() {
  describe "apple/$1.framework/$1.tbd" "/System/Library/Frameworks/$1.framework/Versions/A/$1" "${@:2}"
}
describe apple/libobjc.tbd /usr/lib/libobjc.A.dylib objc_autoreleasePoolPop objc_autoreleasePoolPush
describe_framework CoreFoundation CFDataGetBytes CFDataGetLength CFDataGetTypeID CFGetTypeID CFRelease CFRetain \
  CFStringCreateWithBytesNoCopy kCFAllocatorDefault kCFAllocatorNull
describe_framework IOKit IOIteratorNext IOObjectRelease IORegistryEntryCreateCFProperty IORegistryEntryGetName \
  IOServiceGetMatchingServices IOServiceMatching kIOMasterPortDefault

export PATH=$home/bin:$PATH CARGO_PROFILE_DEV_DEBUG=false
cargo-zigbuild rustc --locked --target aarch64-apple-darwin --package pybench-runner --bin pybench -- -L "$home/apple" -L "framework=$home/apple"
