"""`astype` in PyTorch's own operations, by our rules where those of `Tensor.to` differ."""

from typing import Any

import numpy as np
import torch


def converted(x: Any, dtype: Any, scale: Any, bias: Any, saturate: bool) -> Any:
    """`x * scale + bias` as `dtype`. It is `x` itself if there is nothing to do, and else new."""
    if scale is not None or bias is not None:
        x = x.to(torch.float64 if _is_wide(x.dtype) or _is_wide(dtype) else torch.float32)
        x = x if scale is None else x * _factor(scale, x)
        x = x if bias is None else x + _factor(bias, x)
    if x.dtype == dtype or dtype == torch.bool:
        return x.to(dtype)
    # PyTorch has next to no operations on floats of one byte.
    x = x.float() if x.is_floating_point() and x.itemsize == 1 else x
    if dtype.is_floating_point or dtype.is_complex:
        x = _within_floats(x, dtype) if saturate else x
        x = _rounded_to_odd(x) if dtype.itemsize <= 2 and _is_wide(x.dtype) else x
        return (_within_e4m3fn(x, saturate) if dtype == torch.float8_e4m3fn else x).to(dtype)
    if x.is_floating_point():
        return _floats_to_integers(x.detach(), dtype, saturate)
    return (_clamped(x, dtype) if saturate else x).to(dtype)


def _is_wide(dtype: Any) -> bool:
    """Whether float32 cannot hold every value of a real type."""
    return bool(dtype == torch.float64 or dtype.itemsize >= 4 and not dtype.is_floating_point)


def _factor(factor: Any, x: Any) -> Any:
    if isinstance(factor, np.ndarray):
        return torch.as_tensor(factor, dtype=x.dtype, device=x.device)
    return factor.to(x.device, x.dtype) if isinstance(factor, torch.Tensor) else factor


def _rounded_to_odd(x: Any) -> Any:
    """A float32 that rounds to the same shorter float as `x` would directly.

    Going through the nearest float32 rounds twice, which can break a tie the wrong way. So of the
    two neighbours of an inexact value, this takes the one whose last bit is set: it is never a tie.
    """
    exact, nearest = x.detach().double(), x.float()
    value = nearest.detach()
    bits = value.view(torch.int32) - (value.abs() > exact.abs()).int()
    odd = (bits | (value != exact).int()).view(torch.float32)
    return nearest - torch.where(value.isfinite(), value - odd, 0)


def _within_floats(x: Any, dtype: Any) -> Any:
    """`x`, with each finite number held to the range of a float type."""
    if x.is_complex():
        return torch.complex(_within_floats(x.real, dtype), _within_floats(x.imag, dtype))
    most = torch.finfo(dtype).max
    if most >= (torch.finfo(x.dtype).max if x.is_floating_point() else 2.0**64):
        return x
    x = x.double() if _is_wide(x.dtype) else x.float()
    return torch.where(x.isinf(), x, x.clamp(-most, most))


def _within_e4m3fn(x: Any, saturate: bool) -> Any:
    """`x` with no number that overflows, since some versions of PyTorch clamp and others do not."""
    x = x.float()
    if saturate:
        return x.clamp(-448, 448)
    return torch.where(x.abs() > 464, torch.full_like(x, torch.nan).copysign(x.detach()), x)


def _floats_to_integers(x: Any, dtype: Any, rounds: bool) -> Any:
    limits = torch.iinfo(dtype)
    x = x.float() if x.itemsize < 4 else x
    x = x.round() if rounds else x
    # A float may lack the largest integer, but it has the power of two just above.
    is_above = x >= float(limits.max + 1)
    within = torch.where(is_above | x.isnan(), 0, x).clamp(min=float(limits.min)).to(dtype)
    return torch.where(is_above, within.new_full((), limits.max), within)


def _clamped(x: Any, dtype: Any) -> Any:
    limits, wide = torch.iinfo(dtype), x.long()
    most = min(limits.max, torch.iinfo(torch.int64).max)
    if x.dtype == torch.uint64:
        wide = torch.where(wide < 0, most, wide)
    return wide.clamp(limits.min, most)
