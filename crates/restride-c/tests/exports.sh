#!/bin/sh
# exports.sh BUILD: lists the symbols of the shared library that Cargo has built in that folder.
set -eu
case $(uname) in
    Darwin) nm -gUj "$1/librestride_c.dylib" | sed 's/^_//' ;;
    *) nm -D --defined-only -j "$1/librestride_c.so" ;;
esac | LC_ALL=C sort -u
