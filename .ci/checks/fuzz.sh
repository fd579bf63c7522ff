#!/usr/bin/env bash
# The fuzz targets still compile. `make fuzz` runs them.
set -euo pipefail

make lint-fuzz
