"""What lies inside a NumPy dtype.

For a type that NumPy lacks, such as PyTorch's bfloat16, we use a *stand-in*: a record with one
field of raw bytes, whose name says which type it is.
"""

import re
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Dtype: TypeAlias = np.dtype[Any]

# The types that DLPack has and NumPy lacks, by PyTorch's names: a code, bits and lanes.
_DLPACK_TYPES = {
    "bfloat16": (4, 16, 1),
    "complex32": (5, 32, 1),
    "float8_e3m4": (7, 8, 1),
    "float8_e4m3": (8, 8, 1),
    "float8_e4m3b11fnuz": (9, 8, 1),
    "float8_e4m3fn": (10, 8, 1),
    "float8_e4m3fnuz": (11, 8, 1),
    "float8_e5m2": (12, 8, 1),
    "float8_e5m2fnuz": (13, 8, 1),
    "float8_e8m0fnu": (14, 8, 1),
    "float4_e2m1fn_x2": (17, 4, 2),
}

# The field of a stand-in, as `dlpack.rs` and `from_name` call it.
_FIELDS = {name: "dlpack_{}_{}x{}".format(*codes) for name, codes in _DLPACK_TYPES.items()}
_FIELDS["bfloat16"] = "bfloat16"
_NAMES = {field: name for name, field in _FIELDS.items()}
_STAND_IN = re.compile(r"bfloat16|dlpack_(\d+)_(\d+)x(\d+)|torch\.\w+")

# The floats that NumPy lacks and `astype` converts, with the bytes of each.
SMALL_FLOATS = {"bfloat16": 2, "float8_e4m3fn": 1, "float8_e5m2": 1}


def from_name(name: str, size: int) -> Dtype:
    """NumPy's own type of one of PyTorch's names, or else a stand-in."""
    if re.fullmatch(r"bool|u?int(8|16|32|64)|float(16|32|64)|complex(64|128)", name):
        return np.dtype(name)
    return np.dtype([(_FIELDS.get(name, f"torch.{name}"), f"V{size}")])


def is_stand_in(dtype: Dtype) -> bool:
    names = dtype.names or ()
    return len(names) == 1 and dtype[0].kind == "V" and bool(_STAND_IN.fullmatch(names[0]))


@lru_cache
def name_of(dtype: Dtype) -> str:
    if dtype.names and is_stand_in(dtype):
        return _NAMES.get(dtype.names[0], dtype.names[0].removeprefix("torch."))
    return str(dtype)


def is_small_float(dtype: Dtype) -> bool:
    return name_of(dtype) in SMALL_FLOATS


def is_number(dtype: Dtype) -> bool:
    """Whether `astype` converts these items."""
    return dtype.char in "?bBhHiIlLqQefdFD" and dtype.isbuiltin != 2 or is_small_float(dtype)


def dlpack_type(dtype: Dtype) -> tuple[int, ...] | None:
    """DLPack's code, bits and lanes for a type that NumPy cannot export."""
    name = name_of(dtype)
    if (match := _STAND_IN.fullmatch(name)) and match[1]:
        return tuple(map(int, match.groups()))
    return _DLPACK_TYPES.get(name)


def differ_in_order_only(one: Dtype, other: Dtype) -> bool:
    return one == other or one.newbyteorder("<") == other.newbyteorder("<")


def swapped_bytes(function: str, old: Dtype, new: Dtype) -> list[tuple[int, int]]:
    """Where each number starts and ends whose bytes are reversed between the two."""
    if not differ_in_order_only(old, new):
        raise TypeError(
            f"{function}: {name_of(old)} cannot become {name_of(new)}; only bool, integers, "
            "float8_e4m3fn, float8_e5m2, float16, bfloat16, float32, float64, complex64 and "
            "complex128 convert, and any other type can change only its byte order"
        )
    if old == new:
        return []
    if old.subdtype is not None:
        inner = swapped_bytes(function, old.base, new.base)
        placed = [(offset, inner) for offset in range(0, old.itemsize, old.base.itemsize)]
    elif old.fields is not None:
        fields = old.fields
        placed = [(fields[n][1], swapped_bytes(function, old[n], new[n])) for n in old.names or ()]
    else:
        size = {"U": 4, "c": old.itemsize // 2}.get(old.kind, old.itemsize)
        placed = [(offset, [(0, size)]) for offset in range(0, old.itemsize, size)]
    return sorted({(at + start, at + end) for at, inner in placed for start, end in inner})
