# shellcheck shell=bash
# What the checks that run under an emulator or a sanitizer share.

# Installs these Debian packages, unless all are there.
install_packages() {
    dpkg --status "$@" >/dev/null 2>&1 && return
    apt-get update -qq
    apt-get install -qq --yes --no-install-recommends "$@" >/dev/null
}

# Runs tests of the core crate. They must have covered exactly the back ends that the first argument
# lists, the best first. The other arguments go to Cargo.
test_back_ends() {
    local expected="back ends tested: $1" log
    shift
    log="$(mktemp)"
    RESTRIDE_TEST_CASES="${RESTRIDE_TEST_CASES:-400}" \
        cargo test --quiet --locked -p restride "$@" | tee "$log"
    grep --quiet --line-regexp --fixed-strings "$expected" "$log" || {
        echo "error: the tests did not print '$expected'" >&2
        return 1
    }
    rm "$log"
}
