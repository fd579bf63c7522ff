#!/usr/bin/env bash
# The code for Windows passes the linter. Under Wine, the tests of the core, the files and the
# command pass, and Python for Windows installs and uses the wheel.
set -euo pipefail
source .ci/common.sh

work=$(mktemp -d)
trap 'wineserver --kill; rm -rf "$work"' EXIT
# The command's tests are shell scripts, so Linux runs them. `make test` has built them already.
scripts=$(cargo test --locked --workspace --all-features --test command --no-run 2>&1 |
    sed -n 's/.*Executable .*(\(.*\))$/\1/p')
scripts=$(realpath "$scripts")
source .ci/wine.sh

windows=(--quiet --locked "$UNOPTIMISED" --target "$target" --target-dir target/windows)
# On this target, Clippy overlooks the `const` that a thread-local value has.
cargo clippy "${windows[@]}" --workspace --all-targets --all-features -- -D warnings \
    -A clippy::missing_const_for_thread_local

# Unoptimised code is slow, and so is each call that Wine makes on a file. So the random tests take
# few cases, and the longest of those that are the same arithmetic everywhere are left out.
export RESTRIDE_TEST_CASES=100 PROPTEST_CASES=12
cargo test "${windows[@]}" --no-fail-fast -p restride -p restride-file -p restride-cli --lib --test windows \
    -- --skip tests::plans:: --skip tests::budget:: --skip damaged_files_are --skip large_chains

echo "the command's scripts, with the Windows build in place of Linux's"
cat > "$work/restride" <<SH
#!/bin/sh
# Wine finds its server through TMPDIR, which each test sets.
TMPDIR="${TMPDIR:-/tmp}" exec wine "$PWD/target/windows/$target/debug/restride.exe" "\$@"
SH
chmod +x "$work/restride"
# Wine cannot measure a file or a pipe that Linux opened. tests/windows.rs covers what those would.
# It also hides Linux's broken links, and Windows has no `ulimit`.
RESTRIDE_TEST_PATH=$work "$scripts" --quiet checkpoints:: inspect:: joins:: raw_ \
    losses::a_file_of_other_arrays losses::narrowing \
    --skip a_broken_link --skip the_limits_of_the_process

echo "the wheel"
build_wheel "$target" "$work" DIST_BUILD=target/windows
# Later versions ask WMI for the name of the system, which crashes Wine 8.
python=$PWD/target/windows-python
if [[ ! -d $python ]]; then
    micromamba create --quiet --yes --prefix "$python" --platform win-64 --override-channels \
        -c conda-forge python=3.11 > /dev/null
fi
target/dist/bin/pip download --quiet --disable-pip-version-check --dest "$work" --platform win_amd64 \
    --python-version 3.11 --only-binary :all: numpy pip
cp examples/python/patches.py samples/frames.npy "$work"
cd "$work"
# NumPy needs functions that Wine's own C library lacks. Python brings Microsoft's.
WINEDLLOVERRIDES+=";ucrtbase=n,b"
# Under Wine, Python starts only with pipes as its standard streams.
run() { : | wine "$python/$1" "${@:2}" 2>&1 | cat; }
pip=(pip-*.whl)
run python.exe "${pip[0]}/pip" install --quiet --no-index --no-compile --no-warn-script-location \
    --find-links . --force-reinstall restride
run python.exe -W error patches.py
run Scripts/restride.exe convert frames.npy frames.zarr --chunks 2,-1,-1
run python.exe -W error -c '
import numpy as np, restride
restride.convert("frames.zarr", "series.zarr", ("permute", (1, 2, 0)))
restride.convert("series.zarr", "series.npy")
assert np.array_equal(np.load("series.npy"), np.load("frames.npy").transpose(1, 2, 0))
try:
    restride.convert("missing/in.npy", "out.npy")
except FileNotFoundError as error:
    print("The wheel works, and reports", error)
else:
    raise AssertionError("a missing file was converted")
'
