#!/usr/bin/env bash
# Builds the standard library for x86_64-pc-windows-gnu into the Rust on the PATH, from its rust-src.
# It does what `rustup target add` does, for a Rust that rustup did not install.
set -euo pipefail

target=x86_64-pc-windows-gnu
libraries=$(rustc --print target-libdir --target $target)
[[ -d $libraries ]] && exit
startup=$(rustc --print sysroot)/lib/rustlib/src/rust/library/rtstartup
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

export RUSTC_BOOTSTRAP=1
cargo init --quiet --lib --vcs none --name empty
cargo build --quiet --release --config profile.release.opt-level=1 --target $target \
    --target-dir target -Zbuild-std=std,panic_abort,test
mkdir lib
cp target/$target/release/deps/*.{rlib,rmeta} lib
rm lib/libempty-*
for part in rsbegin rsend; do
    rustc --target $target --emit obj -o lib/$part.o "$startup/$part.rs"
done
mkdir -p "$(dirname "$libraries")"
mv lib "$libraries"
