#!/usr/bin/env bash
# The core crate's tests under AddressSanitizer, on every back end that this x86-64 CPU has. It
# cannot see streaming stores: the kernel tests' guard pages and canaries catch those.
set -euo pipefail
source .ci/common.sh

back_ends=portable
if grep -qw avx2 /proc/cpuinfo; then back_ends="avx2, $back_ends"; fi
if grep -qw avx512vbmi /proc/cpuinfo; then back_ends="avx512, $back_ends"; fi

# Some tests ask for more memory than there is, and expect an error.
export ASAN_OPTIONS=allocator_may_return_null=1
# Naming the target keeps the sanitizer out of build scripts and macros.
export RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Zsanitizer=address
test_back_ends "$back_ends" -p restride --tests --all-features \
    --target x86_64-unknown-linux-gnu --target-dir target/address
