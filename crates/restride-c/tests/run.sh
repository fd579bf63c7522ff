#!/usr/bin/env bash
# run.sh DESTDIR PREFIX: builds and runs the C tests against the copy installed there. The programs
# are left in DESTDIR/programs.
set -euo pipefail
root=$1$2
out=$1/programs
export PKG_CONFIG_SYSROOT_DIR=$1 PKG_CONFIG_PATH=$root/lib/pkgconfig LD_LIBRARY_PATH=$root/lib
cd "$(dirname "$0")"
mkdir -p "$out"

# Without -r, read undoes pkg-config's quoting of spaces.
# shellcheck disable=SC2162
{
    read -a cflags <<< "$(pkg-config --cflags restride)"
    read -a shared <<< "$(pkg-config --libs restride)"
    read -a static <<< "$(pkg-config --libs --static restride)"
}
cflags+=(-Wall -Wextra -Wpedantic -Werror)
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
    /^```/ { file = /```(c|cpp)$/ ? stem (++count) "." substr($0, 4) : /```text$/ ? stem count ".out" : ""; next }
    file { print > file }' ../../../docs/{c,in-place}.md

# A program with no file of expected output must print nothing.
expected_of() { [[ -f ${1%.*}.out ]] && echo "${1%.*}.out" || echo /dev/null; }

for source in c/*.cpp "$out"/manual*.cpp; do
    program=$out/$(basename "$source" .cpp)
    echo "$source"
    $cxx -std=c++17 "${cflags[@]}" -Wshadow "$source" "${shared[@]}" -o "$program"
    "$program" | diff "$(expected_of "$source")" -
done

for source in c/*.c ../../../examples/c/*.c "$out"/manual*.c; do
    program=$out/$(basename "$source" .c)
    echo "$source"
    $cc -std=c99 -g -pthread "${cflags[@]}" -c "$source" -o "$program.o"
    $cc -pthread "$program.o" "${shared[@]}" -o "$program-shared"
    $cc -Wl,--gc-sections "$program.o" "${static[@]/-lrestride/-l:librestride.a}" -o "$program-static"
    grep -q 'NEEDED.*\[librestride\.so\.0\]' <(readelf -d "$program-shared")
    expected=$(expected_of "$source")
    "$program-shared" | diff "$expected" -
    LD_LIBRARY_PATH='' "$program-static" | diff "$expected" -
done

echo "symbols.txt lists what the library exports, and the tests call all of it"
names() { awk '{ print $NF }' | LC_ALL=C sort -u; }
nm -D --defined-only "$root/lib/librestride.so" | names | diff ../symbols.txt -
nm -u "$out"/*.o | names | LC_ALL=C comm -23 ../symbols.txt - | diff /dev/null -
