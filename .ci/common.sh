# shellcheck shell=bash
# What several checks share.

# Installs these Debian packages, unless all are there. The lock makes two checks take turns.
install_packages() {
    dpkg --status "$@" >/dev/null 2>&1 && return
    flock .ci/common.sh apt-get update -qq
    flock .ci/common.sh apt-get install -qq --yes --no-install-recommends "$@" >/dev/null
}

# A Python of its own with PyTorch and Dask, which `install_torch` makes unless it is there.
TORCH_PREFIX=${CARGO_TARGET_DIR:-$PWD/target}/torch-and-dask
install_torch() {
    [[ -d $TORCH_PREFIX ]] || micromamba create --quiet --yes --prefix "$TORCH_PREFIX" \
        --channel conda-forge python=3.13 pytorch-cpu dask-core distributed xarray pip
}

# Puts the oldest Rust that restride supports on the PATH. It can build for the other systems.
use_oldest_rust() {
    local version toolchain
    version="$(sed -n 's/^rust-version = "\(.*\)"$/\1.0/p' Cargo.toml)"
    toolchain="$PWD/target/rust-$version"
    (
        flock 9
        [[ -d $toolchain/lib/rustlib/aarch64-apple-darwin ]] ||
            micromamba create --quiet --yes --prefix "$toolchain" --override-channels -c conda-forge \
                {rust,rust-src,rust-std-aarch64-{unknown-linux-gnu,apple-darwin}}="$version"
    ) 9< .ci/common.sh
    export PATH="$toolchain/bin:$PATH"
    rustc --version | grep --fixed-strings "rustc $version "
}

# Builds the wheel for one target into a folder. The other arguments go to make. It needs no speed,
# and two checks take turns to install the tools.
build_wheel() {
    flock .ci/common.sh make --silent "$PWD/target/dist/.ready"
    make --silent dist DIST_TARGETS="$1" DIST_FOLDER="$2" DIST_OPTIONS="--profile dev $UNOPTIMISED" "${@:3}"
}

# Cargo's option for a build that is there to try packaging, and so need not be fast.
# shellcheck disable=SC2034
UNOPTIMISED=--config=profile.dev.package.restride.opt-level=0

# Fails unless each name after `--` selects a test, since Cargo passes when it has nothing to run.
check_filters() {
    local options=() listed filter
    while (($#)) && [[ $1 != -- ]]; do options+=("$1") && shift; done
    (($# > 1)) || return 0
    listed="$(cargo test --locked --quiet "${options[@]}" -- --list)"
    for filter in "${@:2}"; do
        grep --quiet -- "$filter.*: test$" <<< "$listed" || {
            echo "error: no test has '$filter' in its name" >&2
            return 1
        }
    done
}

# Runs some tests. They must have covered exactly the back ends that the first argument
# lists, the best first. The other arguments go to Cargo.
test_back_ends() {
    local expected="back ends tested: $1" log
    shift
    check_filters "$@"
    log="$(mktemp)"
    RESTRIDE_TEST_CASES="${RESTRIDE_TEST_CASES:-400}" \
        cargo test --quiet --locked "$@" | tee "$log"
    grep --quiet --line-regexp --fixed-strings "$expected" "$log" || {
        echo "error: the tests did not print '$expected'" >&2
        return 1
    }
    rm "$log"
}
