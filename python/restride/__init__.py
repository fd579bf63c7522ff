"""Rearranges N-dimensional arrays at the speed of a plain memory copy.

Each function takes NumPy arrays of any strides, tensors, Dask arrays, buffers, lists and scalars.

>>> bgr = np.zeros((1080, 1920, 3), np.uint8)
>>> restride.rearrange(bgr[..., ::-1], "h w c -> c h w").shape
(3, 1080, 1920)
"""

from . import _hook
from ._dataset import Dataset
from ._dataset import open as open
from ._in_place import transpose_in_place
from ._inspect import explain, pointer_table, view
from ._native import (
    VERSION,
    Lazy,
    Pattern,
    View,
    astype,
    concatenate,
    convert,
    copy,
    info,
    lazy,
    pad,
    rearrange,
    rebin,
    repeat,
    roll,
    show,
    stack,
    stretch,
    take,
    tile,
    transpose,
)

__version__ = VERSION
del VERSION

_hook.after_import("torch._dynamo", "restride._compile")

# It leaves out `open`, which `from restride import *` would put in the place of Python's own.
__all__ = [
    "Dataset",
    "Lazy",
    "Pattern",
    "View",
    "astype",
    "concatenate",
    "convert",
    "copy",
    "explain",
    "info",
    "lazy",
    "pad",
    "pointer_table",
    "rearrange",
    "rebin",
    "repeat",
    "roll",
    "show",
    "stack",
    "stretch",
    "take",
    "tile",
    "transpose",
    "transpose_in_place",
    "view",
]
