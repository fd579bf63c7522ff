#!/usr/bin/env bash
# Programs written against a release keep working. api/released has one for each face, and that
# release's listings of public items, none of which may go. Nothing there is ever edited.
#
# An argument names another tree to hold to them, such as the release itself.
set -euo pipefail

api=$PWD/api
released=$api/released
digest=$(cd "$released" && LC_ALL=C sha256sum -- *.* | sha256sum)
if [[ $digest != 73bcdd374a052f1dbcbfe3be90db9c32* ]]; then
    echo "api/released has been edited. Restore it, and mend the product instead." >&2
    exit 1
fi

cd "${1:-.}"
tree=$PWD
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
make python
make install C_PROFILE=dev PREFIX="$work/prefix"
cargo build --locked --package restride-cli

python=$tree/.venv/bin/python
# api.sh checks that the Rust listings are up to date.
"$python" "$api/listings.py" rust "$tree/api" --keeps "$released"
"$python" "$api/listings.py" c "$work/prefix" --keeps "$released"
"$python" "$api/listings.py" python restride --keeps "$released"
"$python" "$api/listings.py" command "$target/debug/restride" --keeps "$released"

in_new_folder() { (cd "$(mktemp -d -p "$work")" && "$@") && echo "passed: ${*: -1}"; }

cat > "$work/Cargo.toml" <<TOML
[package]
name = "released"
edition = "2024"

[[bin]]
name = "released"
path = "$released/program.rs"

[dependencies]
ndarray = "0.17"
restride = { path = "$tree/crates/restride", features = ["ndarray"] }
restride-file.path = "$tree/crates/restride-file"

# The workspace's profiles, so that its builds are used again.
$(sed -n '/^\[profile/,$p' Cargo.toml)
TOML
cp Cargo.lock "$work"
in_new_folder cargo run --quiet --target-dir "$target" --bin released

export PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig
read -r -a flags <<< "$(pkg-config --cflags --libs restride)"
cc -std=c99 -Wall -Wextra -Werror "$released/program.c" "${flags[@]}" -o "$work/program-c"
LD_LIBRARY_PATH=$work/prefix/lib in_new_folder "$work/program-c"

PATH=$target/debug:$PATH in_new_folder bash "$released/program.sh"
in_new_folder "$python" -W error "$released/program.py"
# python.sh has made this environment, with PyTorch and Dask.
PYTHONPATH=$tree/python in_new_folder "$target/torch-and-dask/bin/python" "$released/program.py" peers
