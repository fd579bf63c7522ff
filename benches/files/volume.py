"""A cube of uint16 noise in a .npy file.

NumPy is left out, since a child's peak memory is never reported as less than its parent's.
"""

import os
import random
from array import array
from pathlib import Path

HEADER_BYTES = 128
# The noise repeats after a prime number of items, so that no two rows or planes are alike.
PERIOD = 1_000_003


def file_bytes(side: int) -> int:
    return HEADER_BYTES + 2 * side**3


def header(descr: str, shape: tuple[int, ...]) -> bytes:
    text = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}"
    start = b"\x93NUMPY\x01\x00" + (HEADER_BYTES - 10).to_bytes(2, "little")
    return (start + text.encode()).ljust(HEADER_BYTES - 1) + b"\n"


def write(path: Path, side: int) -> None:
    noise = random.Random(0).randbytes(2 * PERIOD)
    with path.open("wb") as file:
        file.write(header("<u2", (side,) * 3))
        while left := file_bytes(side) - file.tell():
            file.write(noise[:left])
        file.flush()
        os.fsync(file.fileno())


def plane(path: Path, side: int, middle: int) -> array:
    """The items whose middle index is `middle`."""
    items = array("H")
    with path.open("rb", buffering=0) as file:
        for first in range(side):
            file.seek(HEADER_BYTES + 2 * side * (first * side + middle))
            items.fromfile(file, side)
    return items


def is_reversed(source: Path, target: Path, side: int) -> bool:
    """Compares the length, the header and five whole planes."""
    with target.open("rb") as file:
        has_header = file.read(HEADER_BYTES) == header("<u2", (side,) * 3)
        if not has_header or target.stat().st_size != file_bytes(side):
            return False
    for middle in (0, side // 3, side // 2, side - 2, side - 1):
        before, after = plane(source, side, middle), plane(target, side, middle)
        if any(before[row::side] != after[row * side : (row + 1) * side] for row in range(side)):
            return False
    return True
