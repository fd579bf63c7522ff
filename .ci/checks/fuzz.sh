#!/usr/bin/env bash
# The fuzz targets still compile, and pass on their seeds. `make fuzz` looks for new inputs.
set -euo pipefail

make lint-fuzz fuzz-seeds
