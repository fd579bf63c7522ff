"""The workloads that OpenCV has a function for.

Each way is the source as OpenCV's users would hold it, and an expression of that `x`.
"""

from collections.abc import Iterator
from math import gcd, prod
from typing import Any

import cv2
import numpy as np

from .workloads import Array, Shape, Workload

Ways = Iterator[tuple[Any, str]]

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


def scaled_planes(
    images: Any, scale: Any, bias: Any, dtype: np.dtype[Any], order: int = 1
) -> Array:
    """Splits each image, and converts each of its channels, taken in `order`, into the result."""
    *size, channels = images[0].shape
    out = np.empty((len(images), channels, *size), dtype)
    depth = cv2.CV_32F if out.itemsize == 4 else cv2.CV_16F
    scale, bias = (np.broadcast_to(np.ravel(each), channels).tolist() for each in (scale, bias))
    for image, planes in zip(images, out, strict=True):
        for nth, plane in enumerate(cv2.split(image)[::order]):
            cv2.addWeighted(plane, scale[nth], plane, 0, bias[nth], planes[nth], depth)
    return out


def blob(images: Any, scale: Any, bias: Any, swaps: bool = False) -> Array:
    settings = cv2.dnn.Image2BlobParams()
    settings.scalefactor = np.broadcast_to(np.ravel(scale), 3).tolist()
    settings.mean = np.broadcast_to(np.ravel(-bias / scale), 3).tolist()
    settings.swapRB = swaps
    return np.asarray(cv2.dnn.blobFromImagesWithParams(list(images), settings))


def scaled_pixels(images: Array, scale: float) -> Array:
    count, channels, height, width = images.shape
    out = np.empty((count, height, width, channels), np.uint8)
    for planes, image in zip(images, out, strict=True):
        cv2.merge([cv2.convertScaleAbs(plane, alpha=scale) for plane in planes], image)
    return out


def add_channel(image: Array) -> Array:
    out = np.empty((*image.shape[:2], 4), image.dtype)
    cv2.mixChannels([image], [out], [0, 0, 1, 1, 2, 2, -1, 3])
    return out


_HELPERS = (transpose_each, split_each, merge_each, scaled_planes, blob, scaled_pixels, add_channel)
NAMES = {"cv2": cv2} | {each.__name__: each for each in _HELPERS}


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


def _normalisations(x: Any, images: str, swaps: bool) -> Ways:
    yield x, f"scaled_planes({images}, scale, bias, dtype, {-1 if swaps else 1})"
    yield x, f"blob({images}, scale, bias, {swaps}).astype(dtype, copy=False)"


def _conversions(workload: Workload, x: Any) -> Ways:
    match workload.ops:
        case [("permute", (0, 3, 1, 2) | (2, 0, 1)), ("astype", _, _)]:
            yield from _normalisations(x.reshape(-1, *x.shape[-3:]), "x", False)
        case [("flip", 3), ("permute", (0, 3, 1, 2)), ("astype", _, _)]:
            yield from _normalisations(x, "x", True)
        case [("pad", (_, rows, columns, _), _), ("flip", 3), ("permute", (0, 3, 1, 2)), _]:
            padded = f"[cv2.copyMakeBorder(x, *{rows + columns}, cv2.BORDER_CONSTANT) for x in x]"
            yield from _normalisations(x, padded, True)
        case [("crop", 0, top, height), ("crop", 1, left, width), ("flip", 1), _, _, ("stack", 0)]:
            crops = f"[cv2.flip(x[{top}:{top + height}, {left}:{left + width}], 1) for x in x]"
            yield from _normalisations(x, crops, False)
        case [("permute", (1, 0)), ("astype", _, _)] if x.shape[1] <= _MOST_CHANNELS:
            yield _pixels(x, x.shape[1])[None], "scaled_planes(x, scale, bias, dtype)"
        case [("permute", (0, 2, 3, 1)), ("astype", "uint8", {"bias": 0})]:
            yield x, "scaled_pixels(x, scale)"
        case [("permute", (1, 0)), ("astype", name)]:
            yield x, f"cv2.transpose(x.astype(dtype).view('{'u2' if '16' in name else 'f4'}'))"
        case [("permute", (1, 2, 3, 0)), ("astype", "float32", _)]:
            code = "cv2.addWeighted(t := cv2.transpose(x), scale, t, 0, bias, dtype=cv2.CV_32F)"
            yield x.reshape(len(x), -1), code


def _joins(workload: Workload, parts: list[Array]) -> Ways:
    match workload.ops:
        case [("stack", axis)] if axis == parts[0].ndim and len(parts) <= _MOST_CHANNELS:
            yield [_pixels(part, 1)[..., 0] for part in parts], "cv2.merge(x)"
        case [("concatenate", 1)] if parts[0].ndim == 2:
            yield parts, "cv2.hconcat(x)"


def ways(workload: Workload, source: Any) -> Ways:
    if workload.converts:
        return _conversions(workload, source)
    return _joins(workload, source) if workload.sources > 1 else _moves(workload, source)


def _moves(workload: Workload, source: Array) -> Ways:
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
        case [("pad", (rows, columns, (0, 0)), "reflect" | "edge" as mode)] if is_image:
            border = "REFLECT_101" if mode == "reflect" else "REPLICATE"
            yield x, f"cv2.copyMakeBorder(x, *{rows + columns}, cv2.BORDER_{border})"
        case [("pad", (*others, (0, 1)), "constant")] if shape[last] == 3:
            if not any(map(any, others)):
                yield _pixels(x, 3), "add_channel(x)"
