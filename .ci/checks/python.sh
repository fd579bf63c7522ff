#!/usr/bin/env bash
# The tests that need PyTorch, Dask or another array library, and the examples that import
# them. They run under another Python than the one that built the module, which tries its stable ABI.
set -euo pipefail
source .ci/common.sh

make python
install_torch
prefix=$TORCH_PREFIX
# PyArrow 22 is one of the last to export DLPack capsules that have no version.
"$prefix/bin/python" -m pip install --quiet --root-user-action=ignore \
    --constraint python/requirements-dev.txt astropy einops hypothesis jax netCDF4 \
    opencv-python-headless pint pyarrow==22.0.0 pytest safetensors tifffile zarr

# The oldest Dask that the manual promises. It has no query planning, and no cluster is installed.
"$prefix/bin/python" -m pip install --quiet --root-user-action=ignore --no-deps --upgrade \
    --target "$prefix/oldest" dask==2024.8.0
PYTHONPATH=$PWD/python:$prefix/oldest "$prefix/bin/python" -m pytest --quiet -m dask \
    python/tests/test_dask.py -k "not cluster and not query_planning"

# Without its library a test fails, and pytest fails if a marker selects nothing.
for marker in torch dask producers jobs; do
    PYTHONPATH=$PWD/python "$prefix/bin/python" -m pytest --quiet -m $marker
done
