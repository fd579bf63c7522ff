"""The workloads that OpenCV has a function for.

Each way is the source as OpenCV's users would hold it, and an expression of that `x`.
"""

from collections.abc import Iterator
from math import gcd, prod

import cv2
import numpy as np

from .workloads import Array, Shape, Workload

Ways = Iterator[tuple[Array, str]]

# A type of OpenCV's for each size of item. Sixteen bytes are two channels.
_TYPES = {1: "u1", 2: "u2", 4: "f4", 8: "f8", 16: "2f8"}
_MOST_AXES = 10
# Splitting and merging are tried for up to this many channels.
_MOST_CHANNELS = 16
# A long run of pixels is cut into rows of up to this many, since OpenCV's threads share rows.
_ROW = 4000


def transpose_each(images: Array) -> Array:
    count, height, width = images.shape
    out = np.empty((count, width, height), images.dtype)
    for image, target in zip(images, out, strict=True):
        cv2.transpose(image, target)
    return out


def split_each(images: Array) -> Array:
    count, height, width, channels = images.shape
    out = np.empty((count, channels, height, width), images.dtype)
    for image, planes in zip(images, out, strict=True):
        cv2.split(image, list(planes))
    return out


def merge_each(images: Array) -> Array:
    count, channels, height, width = images.shape
    out = np.empty((count, height, width, channels), images.dtype)
    for planes, image in zip(images, out, strict=True):
        cv2.merge(list(planes), image)
    return out


NAMES = {"cv2": cv2} | {each.__name__: each for each in (transpose_each, split_each, merge_each)}


def _pixels(x: Array, channels: int) -> Array:
    """One image, for work that treats each pixel alone."""
    return x.reshape(-1, gcd(x.size // channels, _ROW), channels)


def _merged(shape: Shape, axes: Shape) -> tuple[Shape, Shape]:
    """The same permutation, with axes that stay neighbours made one."""
    heads = [axis for nth, axis in enumerate(axes) if nth == 0 or axes[nth - 1] != axis - 1]
    starts = sorted(heads)
    ends = [*starts[1:], len(shape)]
    sizes = tuple(prod(shape[start:end]) for start, end in zip(starts, ends, strict=True))
    return sizes, tuple(starts.index(axis) for axis in heads)


def _permutations(x: Array, axes: Shape) -> Ways:
    shape, axes = _merged(x.shape, axes + tuple(range(len(axes), x.ndim)))
    x = x.reshape(shape)
    if axes == (1, 0) or (axes == (1, 0, 2) and shape[2] <= 4):
        yield x, "cv2.transpose(x)"
    elif axes == (0, 2, 1):
        yield x, "transpose_each(x)"
    elif x.ndim <= _MOST_AXES:
        yield cv2.Mat(x, wrap_channels=False), f"cv2.transposeND(x, {axes})"
    if axes in ((1, 0), (0, 2, 1)):
        rows, columns = shape[-2:]
        if columns <= _MOST_CHANNELS:
            yield x.reshape(-1, 1, rows, columns), "split_each(x)"
        if rows <= _MOST_CHANNELS:
            yield x.reshape(-1, rows, 1, columns), "merge_each(x)"


def _resizes(x: Array, height: int, width: int) -> Ways:
    yield x, f"cv2.resize(x, {width, height}, interpolation=cv2.INTER_NEAREST)"


def ways(workload: Workload, source: Array) -> Ways:
    x = source.view(_TYPES[source.itemsize])
    shape, last = x.shape, x.ndim - 1
    is_image = x.ndim == 2 or (x.ndim == 3 and shape[2] <= 4)
    has_colours = x.itemsize <= 4
    match workload.ops:
        case [("permute", axes)]:
            yield from _permutations(x, axes)
        case _ if x.ndim != source.ndim:
            pass
        case [("reshape", sizes), ("permute", axes)]:
            yield from _permutations(x.reshape(sizes), axes)
        case [("flip", 0 | 1 as axis), ("permute", (1, 0) | (1, 0, 2))] if is_image:
            yield x, f"cv2.rotate(x, cv2.ROTATE_90_{'COUNTER' * axis}CLOCKWISE)"
        case [("flip", axis)]:
            if axis == last and shape[axis] == 3 and has_colours:
                yield _pixels(x, 3), "cv2.cvtColor(x, cv2.COLOR_BGR2RGB)"
            elif (inside := prod(shape[axis + 1 :])) <= 4:
                yield x.reshape(-1, shape[axis], inside), "cv2.flip(x, 1)"
            elif axis == 0:
                yield x.reshape(shape[0], -1), "cv2.flip(x, 0)"
        case [("crop", axis, 0, 3), *rest] if axis == last and shape[axis] == 4 and has_colours:
            if rest in ([], [("flip", last)]):
                yield _pixels(x, 4), f"cv2.cvtColor(x, cv2.COLOR_{'BGRA' if rest else 'RGBA'}2RGB)"
        case [("subsample", 0, down), ("subsample", 1, across)] if is_image:
            if shape[0] % down == shape[1] % across == 0:
                yield from _resizes(x, shape[0] // down, shape[1] // across)
        case [("tile", (*ones, 3))] if prod(ones) == shape[last] == 1 and has_colours:
            yield _pixels(x, 1), "cv2.cvtColor(x, cv2.COLOR_GRAY2RGB)"
        case [("tile", (count,))] if x.ndim == 1:
            yield x[None], f"cv2.repeat(x, {count}, 1)"
        case [("tile", (down, across) | (down, across, 1) as counts)] if is_image:
            if len(counts) == x.ndim:
                yield x, f"cv2.repeat(x, {down}, {across})"
        case [("stretch", (factor,))]:
            image = _pixels(x, 1)[..., 0]
            yield from _resizes(image, len(image), image.shape[1] * factor)
            if factor <= _MOST_CHANNELS:
                yield image, f"cv2.merge([x] * {factor})"
            if factor == 3 and has_colours:
                yield image, "cv2.cvtColor(x, cv2.COLOR_GRAY2RGB)"
        case [("stretch", (down, across) | (down, across, 1))] if is_image:
            yield from _resizes(x, shape[0] * down, shape[1] * across)
