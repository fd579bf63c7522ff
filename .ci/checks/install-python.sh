#!/usr/bin/env bash
# Outside the checkout, pip installs the package from its wheel, from its sdist and from a git URL,
# each into a new environment, and each then runs an example and the command. The wheel needs no Rust.
set -euo pipefail
source .ci/common.sh

# Packaging is on trial here, not speed, so every build is unoptimised.
make python
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
build_wheel x86_64-unknown-linux-gnu "$work"

# These builds share the compiled dependencies of `make python`.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}/python
export MATURIN_PEP517_ARGS="--profile dev $UNOPTIMISED"
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1

.venv/bin/maturin sdist --out "$work"
cp examples/python/patches.py "$work"
cd "$work"

# Installs $1 in a new environment, with $2 as the path.
install() {
    echo "pip install $1"
    python3 -m venv --clear --without-pip user
    PATH=$2 "$checkout/.venv/bin/pip" --python user/bin/python install --no-compile "$1"
    PATH=$2 user/bin/python -I -W error patches.py
    ls user/lib/python*/site-packages/restride/{py.typed,_native.pyi} > /dev/null
    PATH=$2 user/bin/restride info "$checkout/samples/frames.npy" > /dev/null
}

install restride-*-abi3-manylinux_2_28_*.whl "$work/user/bin"
(
    PATH=$work/user/bin
    restride convert "$checkout/samples/frames.npy" frames.zarr --chunks 2,-1,-1
    restride convert frames.zarr series.zarr --permute 1,2,0 --compress blosc
    python -I -W error -c '
import sys, numpy as np, restride
restride.convert("series.zarr", "series.npy")
assert np.array_equal(np.load("series.npy"), np.load(sys.argv[1]).transpose(1, 2, 0))
' "$checkout/samples/frames.npy"
)

install restride-*.tar.gz "$PATH"
install "git+file://$checkout" "$PATH"
