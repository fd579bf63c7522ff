# shellcheck shell=bash
# Sets up Rust to build for Windows, and Wine to run that. It needs common.sh.

target=x86_64-pc-windows-gnu
install_packages gcc-mingw-w64-x86-64-win32 wine wine64
use_oldest_rust

# conda-forge has no standard library for this target, so it is built from its source.
libraries=$(rustc --print target-libdir --target $target)
[[ -d $libraries ]] || (
    cd "$(mktemp -d)" && trap 'rm -rf "$PWD"' EXIT
    export RUSTC_BOOTSTRAP=1
    cargo init --quiet --lib --vcs none --name empty
    cargo build --quiet --release --config profile.release.opt-level=1 --target $target \
        --target-dir target -Zbuild-std=std,panic_abort,test
    mkdir lib
    cp target/$target/release/deps/*.{rlib,rmeta} lib
    rm lib/libempty-*
    for part in rsbegin rsend; do
        rustc --target $target --emit obj -o lib/$part.o \
            "$(rustc --print sysroot)/lib/rustlib/src/rust/library/rtstartup/$part.rs"
    done
    mkdir -p "$(dirname "$libraries")"
    mv lib "$libraries"
)

# Without Mono and Gecko, Wine never offers to download them.
export WINEPREFIX=$PWD/target/wine WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml=" LC_ALL=C.UTF-8
export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine
mkdir -p "$WINEPREFIX"
# Otherwise Wine's services start anew for each program, and hold its pipes open.
wineserver --persistent
wineboot > /dev/null 2>&1
# Rust takes its random numbers from a library that Wine 8 lacks.
random=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
[[ -f $random ]] || x86_64-w64-mingw32-gcc -shared -x c - -o "$random" -ladvapi32 <<'C'
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T count) {
    return SystemFunction036(bytes, (ULONG)count);
}
C
