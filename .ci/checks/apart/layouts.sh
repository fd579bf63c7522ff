#!/usr/bin/env bash
# The tests of layouts, views and patterns in a release build, where an overflow wraps in silence.
# The ignored ones compare with the recorded descriptor cases and replication examples in $SHARED.
set -euo pipefail

cargo test --release --locked -p restride --test arrays -- --include-ignored
