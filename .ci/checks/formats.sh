#!/usr/bin/env bash
# Every format against its own libraries, and on the files of other projects in $SHARED.
set -euo pipefail

make test-formats
