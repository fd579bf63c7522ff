#!/usr/bin/env bash
# The public Rust items are those listed in api/. So every change to them shows in a diff.
set -euo pipefail

make lint-api api
git diff --exit-code -- api/*.txt || {
    echo "The public items have changed. If that is meant, commit what 'make api' wrote." >&2
    exit 1
}
