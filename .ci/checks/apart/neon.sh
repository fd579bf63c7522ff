#!/usr/bin/env bash
# The engine's tests on an emulated 64-bit Arm, built by the oldest Rust that restride supports.
# That Rust then checks the whole workspace.
set -euo pipefail
source .ci/common.sh

target=aarch64-unknown-linux-gnu
install_packages qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
use_oldest_rust

export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu"
arm=(-p restride --target "$target" --target-dir target/arm)
test_back_ends "neon, portable" --lib --test convert "${arm[@]}" -- run::tests::kernels run::tests::memory run::once small_chains every_ either_
# `make lint` never sees the Arm code.
cargo clippy --quiet --locked "${arm[@]}" -- -D warnings

cargo check --quiet --locked --workspace --all-features --target-dir target/oldest
