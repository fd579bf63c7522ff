#!/usr/bin/env bash
# A script written against the first release. It is never edited, and must always pass. It runs in
# an empty folder, with `restride` on the path.
set -euo pipefail
trap 'echo "$0: line $LINENO failed" >&2' ERR

printf ..abcdef > letters.raw
raw=(--dtype uint8 --shape '2,-1' --offset 2)
restride convert letters.raw letters.npy "${raw[@]}" --input-order c
gives() { [[ $(restride convert letters.npy - --to raw "${@:2}") == "$1" ]]; }
gives abcdef
gives cfbead --flip -1 --permute 1,0
gives fd --slice '-1,::-2,None'
gives adbecf --order f --memory 1M --threads 1 --temp-dir .
gives ababcdcdefef --reshape 3,-1 --tile 1,2
gives aabbccddeeff --stretch 1,2
gives aabbcc --rebin 1x6
gives aaddbbeeccff --pattern 'h w -> w h r' --size r=2

# Pipes, the format by extension or as the input's, and a file onto itself.
restride convert - turned.bin --permute 1,0 < letters.npy
[[ $(< turned.bin) == adbecf ]]
cat letters.raw | restride convert - - "${raw[@]}" --to npy | cmp - letters.npy
restride convert letters.npy other.name
cmp letters.npy other.name
restride convert other.name other.name --flip 0
[[ $(tail -c 6 other.name) == defabc ]]
[[ -n $(restride convert letters.npy unwritten.npy --explain) && ! -e unwritten.npy ]]

restride info letters.npy > described
grep -qx 'shape: *(2, 3)' described
restride info letters.npy --json > described
for field in '"data_bytes":6' '"dtype":"uint8"' '"format":"npy"' '"item_size":1' '"offset":128' \
    '"order":"C"' '"shape":[2,3]'; do
    grep -qF "$field" described
done
[[ $(restride show letters.raw "${raw[@]}" --slice 1) == '[100 101 102]' ]]
[[ $(restride completions bash) == *convert* && $(restride --version) == 'restride '* ]]

status() { restride "$@" 2> /dev/null && echo 0 || echo $?; }
[[ $(status info missing.npy) == 1 && $(status convert letters.npy out.npy --flip 2) == 1 ]]
[[ $(status convert letters.npy out.npy --no-such-flag) == 2 && ! -e out.npy ]]
