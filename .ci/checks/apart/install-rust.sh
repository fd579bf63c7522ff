#!/usr/bin/env bash
# Outside the checkout, the committed work does the main job: as a command installed from a git URL,
# and in a new crate that depends on the packaged archives.
set -euo pipefail
source .ci/common.sh

checkout="$PWD"
CARGO_TARGET_DIR="$(realpath -m "${CARGO_TARGET_DIR:-target}")/installed"
export CARGO_TARGET_DIR
folder="$(mktemp -d)"
trap 'rm -rf "$folder"' EXIT
cd "$folder"
# A new repository, since the checkout may be shallow or on no branch.
git init --quiet --initial-branch main clone
git -C "$checkout" archive HEAD | tar -x -C clone
git -C clone add --all --force
git -C clone -c user.name=check -c user.email= commit --quiet --message "The checkout"

cargo install --quiet --locked --debug "$UNOPTIMISED" --root installed \
    --git "file://$folder/clone" restride-cli
printf rgbRGB > pixels.raw
installed/bin/restride convert pixels.raw planes.npy --dtype uint8 --shape 1,2,3 --permute 2,0,1
test "$(tail -c 6 planes.npy)" = rRgGbB

crates=(restride restride-file restride-cli)
(cd clone && cargo package --quiet --locked --no-verify "${crates[@]/#/--package=}")
version="$(installed/bin/restride --version | cut -d ' ' -f 2)"
for crate in "${crates[@]}"; do
    mkdir "$crate"
    tar -xzmf "$CARGO_TARGET_DIR/package/$crate-$version.crate" -C "$crate" --strip-components 1
    cmp "$crate/LICENSE-MIT" clone/LICENSE-MIT
    cmp "$crate/LICENSE-APACHE" clone/LICENSE-APACHE
done
rm -rf clone

cargo new --quiet --vcs none user
cd user
cat >> Cargo.toml <<TOML
restride = "$version"
restride-file = "$version"

[patch.crates-io]
restride.path = "../restride"
restride-file.path = "../restride-file"
TOML
cp "$checkout/Cargo.lock" .
cat > src/main.rs <<'RUST'
use restride::View;
use restride_file::{Conversion, Operation};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let planes = View::new(b"rgbRGB", [1, 2, 3])?.permute([2, 0, 1])?.to_array()?;
    assert_eq!(planes.as_slice(), b"rRgGbB");

    Conversion::new("../planes.npy", "pixels.raw").then(Operation::Permute(vec![1, 2, 0])).run()?;
    assert_eq!(std::fs::read("pixels.raw")?, b"rgbRGB");
    Ok(())
}
RUST
cargo run --quiet
echo "The installed command and the packaged crates work."
