#!/usr/bin/env bash
# The command against NumPy, on the .npy files of other projects and the real data in $SHARED.
set -euo pipefail

make .venv/.ready
cargo build --release --locked --package restride-cli
RESTRIDE="${CARGO_TARGET_DIR:-target}/release/restride" \
    .venv/bin/pytest --quiet crates/restride-cli/tests/against_numpy.py
