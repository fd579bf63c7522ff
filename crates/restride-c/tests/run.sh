#!/usr/bin/env bash
# run.sh BUILD OUT: builds the C tests in the folder OUT, against the libraries that Cargo has built
# in the folder BUILD, and runs them. Both paths are absolute.
set -euo pipefail
build=$1
out=$2
cd "$(dirname "$0")"
mkdir -p "$out"

cflags=(-I../include -I../include/restride -Wall -Wextra -Wpedantic -Werror)
shared=(-L"$build" -lrestride_c "-Wl,-rpath,$build")
static=("$build/librestride_c.a" -lpthread -ldl -lm)
cc=${CC:-cc}
cxx=${CXX:-c++}

echo "headers, alone and together"
headers=(restride.h indexing_descr.h esps/esps.h alib.h)
for names in "${headers[@]}" "${headers[*]} ${headers[*]}"; do
    # shellcheck disable=SC2086
    printf '#include <%s>\n' $names > "$out/headers.c"
    $cc -std=c99 -Wstrict-prototypes "${cflags[@]}" -fsyntax-only "$out/headers.c"
    $cxx -std=c++17 "${cflags[@]}" -fsyntax-only -x c++ "$out/headers.c"
done

# Each C or C++ block of the manual is a whole program, and the text block after it is its output.
awk -v stem="$out/manual" '
    /^```(c|cpp)$/ { count++; file = stem count "." substr($0, 4); next }
    /^```text$/ { file = stem count ".out"; next }
    /^```/ { file = ""; next }
    file { print > file }' ../../../docs/{c,in-place}.md

# A program with no file of expected output must print nothing.
expected_of() { [[ -f ${1%.*}.out ]] && echo "${1%.*}.out" || echo /dev/null; }

for source in c/*.cpp "$out"/manual*.cpp; do
    program=$out/$(basename "$source" .cpp)
    echo "$source"
    $cxx -std=c++17 "${cflags[@]}" -Wshadow "$source" "${static[@]}" -o "$program"
    "$program" | diff "$(expected_of "$source")" -
done

for source in c/*.c ../../../examples/c/*.c "$out"/manual*.c; do
    program=$out/$(basename "$source" .c)
    echo "$source"
    $cc -std=c99 -g -pthread "${cflags[@]}" -c "$source" -o "$program.o"
    $cc "$program.o" "${static[@]}" -o "$program"
    "$program" | diff "$(expected_of "$source")" -
    # On macOS, a shared library does not call a program's own malloc.
    grep -q '"counting.h"' "$source" && continue
    $cc -pthread "$program.o" "${shared[@]}" -o "$program"
    "$program" | diff "$(expected_of "$source")" -
done

echo "symbols.txt lists what the library exports, and the tests call all of it"
./exports.sh "$build" | diff ../symbols.txt -
nm -u "$out"/*.o | awk '{ sub(/^_/, "", $NF); print $NF }' | LC_ALL=C sort -u |
    LC_ALL=C comm -23 ../symbols.txt - | diff /dev/null -
