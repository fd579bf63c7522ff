"""Permutations beside oneDNN's reorder, into ready destinations. Its primitive is made once."""

import ctypes
from collections.abc import Callable, Iterator
from ctypes import Structure, byref, c_int, c_int64, c_size_t, c_void_p
from functools import cache, partial
from typing import Any

import numpy as np

from .contest import Call, Contest
from .ready import calls_into, load_library, random_items
from .workloads import Array, Shape, dtype_named

NAME = "oneDNN"
# These numbers are part of the C interface of oneDNN 3.
CPU_ENGINE, IN_ORDER_STREAM, SOURCE_ARGUMENT, DESTINATION_ARGUMENT, MAX_RANK = 1, 1, 1, 17, 12
DATA_TYPES = {"float16": 1, "bfloat16": 2, "float32": 3, "int8": 5, "uint8": 6}

TO_LAST, TO_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)
# A name, the source's shape, the order of its axes, its type, and the result's type.
JOBS: list[tuple[str, Shape, Shape, str, str]] = [
    ("matrix_f32", (5000, 5000), (1, 0), "float32", "float32"),
    ("matrix_4096_f32", (4096, 4096), (1, 0), "float32", "float32"),
    ("matrix_u8", (10000, 10000), (1, 0), "uint8", "uint8"),
    ("matrix_cached_f32", (512, 512), (1, 0), "float32", "float32"),
    ("channels_last_f32", (32, 256, 56, 56), TO_LAST, "float32", "float32"),
    ("channels_first_f32", (32, 56, 56, 256), TO_FIRST, "float32", "float32"),
    ("channels_last_64_f32", (32, 64, 112, 112), TO_LAST, "float32", "float32"),
    ("channels_last_cached_f32", (1, 64, 56, 56), TO_LAST, "float32", "float32"),
    ("channels_last_u8", (128, 256, 56, 56), TO_LAST, "uint8", "uint8"),
    ("blocks_of_8_f32", (32, 32, 8, 56, 56), (0, 1, 3, 4, 2), "float32", "float32"),
    ("blocks_of_16_f32", (32, 16, 16, 56, 56), (0, 1, 3, 4, 2), "float32", "float32"),
    ("heads_f32", (16, 2048, 12, 64), (0, 2, 1, 3), "float32", "float32"),
    ("filters_f32", (2048, 1024, 3, 3), (2, 3, 1, 0), "float32", "float32"),
    ("reverse_4d_f32", (72, 64, 75, 72), (3, 2, 1, 0), "float32", "float32"),
    ("mixed_5d_f32", (30, 29, 31, 28, 33), (1, 3, 0, 4, 2), "float32", "float32"),
    ("matrix_i8_to_f32", (5000, 5000), (1, 0), "int8", "float32"),
    ("images_u8_to_f32", (160, 224, 224, 3), TO_FIRST, "uint8", "float32"),
    ("images_f32_to_u8", (160, 3, 224, 224), TO_LAST, "float32", "uint8"),
    ("channels_last_f32_to_i8", (32, 256, 56, 56), TO_LAST, "float32", "int8"),
    ("channels_first_u8_to_f32", (32, 56, 56, 256), TO_FIRST, "uint8", "float32"),
    ("channels_cached_f32_to_i8", (1, 64, 56, 56), TO_LAST, "float32", "int8"),
    # Without AVX-512, oneDNN has only a plain loop for these, so they are small.
    ("matrix_bf16", (1024, 2752), (1, 0), "bfloat16", "bfloat16"),
    ("matrix_f32_to_bf16", (1024, 2752), (1, 0), "float32", "bfloat16"),
    ("matrix_f16_to_f32", (1024, 2752), (1, 0), "float16", "float32"),
]


class _Argument(Structure):
    _fields_ = (("role", c_int), ("memory", c_void_p))


@cache
def _library() -> ctypes.CDLL:
    advice = "install oneDNN 3, such as conda-forge's onednn, with its folder in LD_LIBRARY_PATH"
    return load_library("libdnnl.so.3", advice)


def version() -> str:
    function = _library().dnnl_version
    function.restype = ctypes.POINTER(c_int * 3)
    return ".".join(map(str, function().contents))


def _call(function: str, *arguments: Any) -> None:
    if status := _library()[f"dnnl_{function}"](*arguments):
        raise SystemExit(f"error: dnnl_{function} failed with status {status}")


def _new(function: str, *arguments: Any) -> c_void_p:
    """A handle, which lasts as long as the process."""
    handle = c_void_p()
    _call(function, byref(handle), *arguments)
    return handle


def _reorder(source: Array, out: Array) -> Callable[[], None]:
    engine = _new("engine_create", CPU_ENGINE, c_size_t(0))
    stream = _new("stream_create", engine, IN_ORDER_STREAM)
    sides, arguments = [], (_Argument * 2)()
    for nth, (role, x) in enumerate([(SOURCE_ARGUMENT, source), (DESTINATION_ARGUMENT, out)]):
        sizes = (c_int64 * MAX_RANK)(*x.shape)
        steps = (c_int64 * MAX_RANK)(*(step // x.itemsize for step in x.strides))
        data_type = DATA_TYPES[x.dtype.name]
        layout = _new("memory_desc_create_with_strides", x.ndim, sizes, data_type, steps)
        sides += [layout, engine]
        memory = _new("memory_create", layout, engine, c_void_p(x.ctypes.data))
        arguments[nth] = _Argument(role, memory)
    primitive = _new("primitive_create", _new("reorder_primitive_desc_create", *sides, None))

    def run() -> None:
        _call("primitive_execute", primitive, stream, len(arguments), arguments)
        _call("stream_wait", stream)

    return run


def _calls(shape: Shape, axes: Shape, source: str, result: str, with_peers: bool) -> list[Call]:
    # Every type holds these small integers, so the libraries' rules for rounding do not matter.
    x = random_items(shape, "u1").astype(dtype_named(source))
    dtype = dtype_named(result)
    view, expected = x.transpose(axes), x.astype(dtype).transpose(axes)
    names: dict[str, Any] = {"view": view, "out": np.empty(view.shape, dtype), "dtype": dtype}
    # A reorder to integers rounds and saturates, so ours must too.
    saturates = dtype.kind in "iu"
    ours = f"restride.astype(view, dtype, saturate={saturates}, out=out)"
    ours = "restride.copy(view, out=out)" if source == result else ours
    if not with_peers:
        return calls_into(expected, names, ours, NAME, [])
    # oneDNN matches its own kernels against the order of the axes, so it gets both orders.
    names["reorder"] = _reorder(view, names["out"])
    names["inverse"] = _reorder(x, names["out"].transpose(np.argsort(axes)))
    return calls_into(expected, names, ours, NAME, ["reorder()", "inverse()"])


def contests() -> Iterator[Contest]:
    for name, shape, axes, source, result in JOBS:
        family = "permute" if source == result else "permute_convert"
        family = "halves" if "16" in source + result else family
        yield Contest(name, family, partial(_calls, shape, axes, source, result))
