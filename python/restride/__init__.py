"""Rearranges N-dimensional arrays at the speed of a plain memory copy.

Each function takes NumPy arrays of any strides, CPU tensors, buffers, lists and scalars.

>>> bgr = np.zeros((1080, 1920, 3), np.uint8)
>>> restride.rearrange(bgr[..., ::-1], "h w c -> c h w").shape
(3, 1080, 1920)
"""

from ._inspect import explain, pointer_table, view
from ._native import (
    VERSION,
    Pattern,
    View,
    convert,
    copy,
    rearrange,
    rebin,
    repeat,
    stretch,
    tile,
    transpose,
)

__version__ = VERSION
del VERSION

__all__ = [
    "Pattern",
    "View",
    "convert",
    "copy",
    "explain",
    "pointer_table",
    "rearrange",
    "rebin",
    "repeat",
    "stretch",
    "tile",
    "transpose",
    "view",
]
