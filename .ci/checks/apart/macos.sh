#!/usr/bin/env bash
# The code for macOS on Arm passes the linter, and its wheel links. Nothing here can run it.
set -euo pipefail
source .ci/common.sh

target=aarch64-apple-darwin
use_oldest_rust
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The linter needs none of the codecs' C code, so nothing compiles that.
CC_aarch64_apple_darwin=true AR_aarch64_apple_darwin=true cargo clippy --quiet --locked --workspace \
    --all-targets --all-features --target $target --target-dir target/oldest -- -D warnings

build_wheel $target "$work" DIST_BUILD=target/oldest
python3 -m zipfile --extract "$work"/restride-*-abi3-macosx_11_0_arm64.whl "$work"
# These are the marks of a 64-bit Mach-O file, and of Arm.
[[ $(od -An -tx4 -N8 "$work/restride/_native.abi3.so") == " feedfacf 0100000c" ]]

echo "the C tests compile with the headers of macOS"
include=crates/restride-c/include
for source in crates/restride-c/tests/c/*.c; do
    target/dist/bin/python -m ziglang cc -target aarch64-macos -std=c99 -O0 -Wall -Wextra -Werror \
        -I$include -I$include/restride -c "$source" -o "$work/program.o"
done
