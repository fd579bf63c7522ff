#!/usr/bin/env bash
# The release build of the C library, installed and used outside the checkout: the C tests under
# the address and leak checkers, the reference program and descriptor cases in $SHARED, and the
# examples through CMake.
set -euo pipefail
source .ci/common.sh

install_packages cmake jq libeigen3-dev pkgconf valgrind
installer=$PWD/target/cargo-c
if [[ ! -d $installer ]]; then
    micromamba create --quiet --yes --prefix "$installer" --override-channels -c conda-forge cargo-c=0.10.19
fi
export PATH=$PATH:$installer/bin

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
make install PREFIX="$work/prefix"
cp -r crates/restride-c/tests/{c,ci} examples/c/* "$work"
cd "$work"
export PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig LD_LIBRARY_PATH=$work/prefix/lib
read -r -a flags <<< "$(pkg-config --cflags --libs restride)"
build() { cc -std=c99 -g -pthread -Wall -Wextra -Werror "$@" "${flags[@]}"; }

echo "the installed libraries have their names, and link as the manual says"
build stencil.c -o program
grep -q 'NEEDED.*\[librestride\.so\.0\]' <(readelf -d program)
# shellcheck disable=SC2046
cc stencil.c $(pkg-config --cflags --libs --static restride | sed s/-lrestride/-l:librestride.a/) -o program
LD_LIBRARY_PATH='' ./program | diff stencil.out -

# AddressSanitizer sees the programs and every malloc and free. Valgrind also sees what the library
# itself reads and writes, and any branch on an unset byte. c/esps.c uses arr_free both ways.
sanitize=("-fsanitize=address,undefined" -fno-sanitize-recover=all)
# One test asks for more memory than there is, and expects the error.
export ASAN_OPTIONS=allocator_may_return_null=1
memcheck=(valgrind -q --leak-check=full --error-exitcode=99 --suppressions=ci/valgrind.supp)
for source in c/*.c ./*.c; do
    # The checkers cannot follow these. One's children end on purpose in the middle of a call, and the
    # other has an allocator of its own.
    if [[ $source == c/diagnostics.c || $source == c/memory.c ]]; then
        build "$source" -o program
        ./program
        continue
    fi
    echo "$source under the checkers"
    expected=${source%.c}.out
    [[ -f $expected ]] || expected=/dev/null
    build "${sanitize[@]}" "$source" -o program
    ./program | diff "$expected" -
    build "$source" -o program
    "${memcheck[@]}" ./program | diff "$expected" -
done

echo "both checkers report a table that is not freed"
build "${sanitize[@]}" ci/leak.c -o program
grep -q 'detected memory leaks' <(./program 2>&1)
build ci/leak.c -o program
grep -q 'definitely lost' <("${memcheck[@]}" ./program 2>&1)

echo "the per-element calls allocate nothing"
build -O2 ci/no_allocation.c -o program
valgrind --error-exitcode=99 --log-file=report ./program
grep -q 'total heap usage: 0 allocs' report

echo "the published example of alibRepArray"
text=$SHARED/specs/003_2dc241ca86814af7.txt
tokens() { tr -s '[:space:]' '\n' | grep .; }
sed -n '/^#include <stdio.h>/,/^}/p' "$text" > example.c
cc -w example.c "${flags[@]}" -o program
# Its main returns nothing, so only a signal counts as failure, and that would cut the output short.
./program > printed || true
sed '1,/^Output:/d; /^Version /,$d' "$text" | tokens > published
tokens < printed | diff published -
echo "$(wc -l < published) tokens agree"

echo "the recorded descriptor cases"
cases=$SHARED/data/descriptors.jsonl
build "${sanitize[@]}" ci/descriptor_cases.c -o program
jq -r '["from_sizes", .size], .ops[], ["end"] | flatten | [.[0], length - 1] + .[1:] | join(" ")' \
    "$cases" | ./program > printed
jq -r '([.result.size, .result.step] | transpose | map(join(":")))
    + [.result.base, .num_tuples, .num_positions, .min_pos // 0, .max_pos // 0, .positions_are_distinct]
    | join(" ")' "$cases" | diff - printed
[[ -s printed ]]
echo "$(wc -l < printed) cases agree"

echo "CMake builds the examples, in C and in C++, from a prefix that has been moved"
unset PKG_CONFIG_PATH LD_LIBRARY_PATH
mv prefix "moved prefix"
warnings="-Wall -Wextra -Werror"
CFLAGS=$warnings CXXFLAGS=$warnings cmake --log-level=WARNING -B built -DCMAKE_PREFIX_PATH="$work/moved prefix"
cmake --build built --parallel 2
for example in stencil eigen; do
    "built/$example" | diff "$example.out" -
done
