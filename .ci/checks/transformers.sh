#!/usr/bin/env bash
# A real model, ported in several ways and loaded by transformers. It downloads distilgpt2, 350 MB.
set -euo pipefail
source .ci/common.sh

make python
install_torch
# It sees that PyTorch, and the other tests never see transformers.
venv=${CARGO_TARGET_DIR:-$PWD/target}/transformers-venv
"$TORCH_PREFIX/bin/python" -m venv --system-site-packages --without-pip "$venv"
"$venv/bin/python" -m pip install --quiet --no-compile --root-user-action=ignore \
    --constraint python/requirements-dev.txt pytest transformers==5.27.1
PYTHONPATH=$PWD/python "$venv/bin/python" -m pytest --quiet python/tests/real_model.py
