#!/usr/bin/env bash
# Outside the checkout, pip installs the package from its wheel, from its sdist and from a git URL,
# each into a new environment, and each then runs the examples.
set -euo pipefail

make python
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Packaging is on trial here, not speed. So the builds are those of `make python`, unoptimised,
# and share its compiled dependencies.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}/python
export MATURIN_PEP517_ARGS="--profile dev"
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1

.venv/bin/maturin build --quiet --locked --out "$work"
.venv/bin/maturin sdist --out "$work"
cp -r examples/python "$work/examples"
cd "$work"

for source in restride-*.whl restride-*.tar.gz "git+file://$checkout"; do
    echo "pip install $source"
    python3 -m venv --clear --without-pip user
    "$checkout/.venv/bin/pip" --python user/bin/python install --no-compile "$source"
    for example in examples/*.py; do
        user/bin/python -I -W error "$example"
    done
    ls user/lib/python*/site-packages/restride/{py.typed,_native.pyi} > /dev/null
done
