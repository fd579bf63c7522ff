#!/usr/bin/env bash
# The engine's tests on emulated CPUs without AVX and without AVX-512, where an instruction that
# the CPU lacks is a crash.
set -euo pipefail
source .ci/common.sh

install_packages qemu-user

# Emulation is slow, so these are only the tests that reach every kernel and conversion loop.
# With the whole workspace, `make test` has built them already.
tests=(--workspace --all-features --lib --test convert -- every_back_end small_chains either_byte_order)

export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER="qemu-x86_64 -cpu Nehalem"
test_back_ends "portable" "${tests[@]}"

# Without check=off, QEMU warns on each thread of system features that it does not emulate.
export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER="qemu-x86_64 -cpu Haswell,check=off"
test_back_ends "avx2, portable" "${tests[@]}"
