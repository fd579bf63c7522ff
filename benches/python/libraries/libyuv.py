"""Pixel jobs beside libyuv, into ready destinations. It has no threads."""

import ctypes
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from math import ceil, sqrt
from pathlib import Path
from typing import Any

import numpy as np

from .contest import Call, Contest
from .ready import calls_into, load_library, random_items
from .workloads import Array

NAME = "libyuv"
LARGE_BYTES = 100e6
QUARTER_TURN = 90
OPAQUE = 255
# What libyuv calls ARGB lies in memory as B, G, R and A, and it takes the planes as R, G, B and A.
PLANE_ORDERS = {2: (0, 1), 3: (0, 1, 2), 4: (2, 1, 0, 3)}


@dataclass(frozen=True)
class Job:
    name: str
    family: str
    function: str
    channels: int
    # The result, as NumPy makes it from the source.
    model: Callable[[Array], Array]
    # Our call, in which `view` is what the model gave.
    ours: str = "restride.copy(view, out=out)"
    last_arguments: tuple[int, ...] = ()


def _to_planes(x: Array) -> Array:
    return x.transpose(2, 0, 1)


def _to_pixels(x: Array) -> Array:
    return x.transpose(1, 2, 0)


def _with_alpha(x: Array) -> Array:
    return np.pad(x, ((0, 0), (0, 0), (0, 1)), constant_values=OPAQUE)


JOBS = [
    Job("split_2", "split", "SplitUVPlane", 2, _to_planes),
    Job("split_3", "split", "SplitRGBPlane", 3, _to_planes),
    Job("split_4", "split", "SplitARGBPlane", 4, _to_planes),
    Job("merge_2", "merge", "MergeUVPlane", 2, _to_pixels),
    Job("merge_3", "merge", "MergeRGBPlane", 3, _to_pixels),
    Job("merge_4", "merge", "MergeARGBPlane", 4, _to_pixels),
    Job("mirror_1", "mirror", "MirrorPlane", 1, np.fliplr),
    Job("mirror_2", "mirror", "MirrorUVPlane", 2, np.fliplr),
    Job("mirror_3", "mirror", "RGB24Mirror", 3, np.fliplr),
    Job("mirror_4", "mirror", "ARGBMirror", 4, np.fliplr),
    Job("transpose_1", "turn", "TransposePlane", 1, lambda x: x.swapaxes(0, 1)),
    Job("transpose_split_2", "turn", "SplitTransposeUV", 2, np.transpose),
    Job(
        "rotate_4",
        "turn",
        "ARGBRotate",
        4,
        lambda x: np.rot90(x, -1),
        last_arguments=(QUARTER_TURN,),
    ),
    Job(
        "add_alpha",
        "add_alpha",
        "RGB24ToARGB",
        3,
        _with_alpha,
        f"restride.pad(x, ((0, 0), (0, 0), (0, 1)), constant_values={OPAQUE}, out=out)",
    ),
    Job("drop_alpha", "drop_alpha", "ARGBToRGB24", 4, lambda x: x[..., :3]),
    Job("drop_alpha_reversed", "drop_alpha", "ARGBToRAW", 4, lambda x: x[..., 2::-1]),
    Job("reverse_channels_2", "reorder", "SwapUVPlane", 2, lambda x: x[..., ::-1]),
    Job("reverse_channels_3", "reorder", "RAWToRGB24", 3, lambda x: x[..., ::-1]),
]


@cache
def _library() -> ctypes.CDLL:
    return load_library("libyuv.so.0", "install libyuv, which is libyuv-dev in Debian")


def version() -> str:
    """The library cannot tell, but its file is named as in libyuv.so.0.0.1857."""
    _library()
    found = re.search(r"libyuv\.so\.0\.0\.(\d+)", Path("/proc/self/maps").read_text())
    return found[1] if found else "of an unknown version"


def _describe(image: Array, is_planar: bool) -> list[Any]:
    """The address and the step between rows of each plane."""
    planes = [image[k] for k in PLANE_ORDERS[len(image)]] if is_planar else [image]
    return [it for plane in planes for it in (ctypes.c_void_p(plane.ctypes.data), plane.strides[0])]


def _calls(job: Job, height: int, width: int, with_peers: bool) -> list[Call]:
    merges, splits = job.function.startswith("Merge"), job.function.startswith("Split")
    shape = (job.channels, height, width) if merges else (height, width, job.channels)
    x = random_items(shape, "u1")
    view = job.model(x)
    out = np.empty(view.shape, view.dtype)
    names: dict[str, Any] = {"x": x, "view": view, "out": out}
    if not with_peers:
        return calls_into(view, names, job.ours, NAME, [])
    arguments = *_describe(x, merges), *_describe(out, splits), width, height, *job.last_arguments
    names[job.function] = partial(_library()[job.function], *arguments)
    return calls_into(view, names, job.ours, NAME, [f"{job.function}()"])


def contests() -> Iterator[Contest]:
    for job in JOBS:
        yield Contest(f"{job.name}_720p", job.family, partial(_calls, job, 720, 1280))
    for job in JOBS:
        scale = 10 * ceil(sqrt(LARGE_BYTES / job.channels / (9 * 16)) / 10)
        yield Contest(f"{job.name}_large", job.family, partial(_calls, job, 9 * scale, 16 * scale))
