#!/usr/bin/env bash
# A camera saves one raw file for each frame. Turn them into one array in which the history of each
# pixel lies in one piece, so that it can be read without reading the rest.
#
# Run it with `restride` on the PATH. It works in a temporary folder.
set -euo pipefail
samples="$(cd "$(dirname "$0")/../../samples" && pwd)"
folder="$(mktemp -d)"
trap 'rm -r "$folder"' EXIT
cd "$folder"

# Stand in for the camera.
for time in 00 01 02 03 04 05 06 07 08 09 10 11; do
    restride convert "$samples/frames.npy" "frame-$time.raw" --slice "$time"
done

# The same command takes thousands of large frames, in the same memory.
restride stack frame-*.raw --output series.npy --axis -1 --dtype uint16 --shape 24,32 --memory 64M

restride info series.npy
echo "The spot passes the pixel in row 12, column 16:"
restride show series.npy --slice 12,16
