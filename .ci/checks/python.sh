#!/usr/bin/env bash
# The tests that need PyTorch or Dask, and the manual's examples that import them. They run under
# another Python than the one that built the module, which also tries its stable ABI.
set -euo pipefail

make python
prefix=${CARGO_TARGET_DIR:-$PWD/target}/torch-and-dask
if [[ ! -d $prefix ]]; then
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge \
        python=3.13 pytorch-cpu dask-core distributed pip
fi
"$prefix/bin/python" -m pip install --quiet --root-user-action=ignore \
    --constraint python/requirements-dev.txt einops hypothesis pytest

# Without its library a test fails, and pytest fails if a marker selects nothing.
for marker in torch dask; do
    PYTHONPATH=$PWD/python "$prefix/bin/python" -m pytest --quiet -m $marker
done
