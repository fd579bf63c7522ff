"""A workload as the users of each array library write it: an expression of the source `x`.

Where there are several usual ways, all are given, and the fastest one competes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .workloads import Array, Operation, Shape, Step, Workload, pair_up, settings_of, shape_after

_VIEWS = ("permute", "reshape", "flip", "subsample", "crop")


def scaled(x: Array, scale: Any, bias: Any, saturate: bool = False) -> Array:
    """NumPy's conversion with factors, through just one new array."""
    result: Array = np.multiply(x, scale, dtype=np.float32, order="C")
    if bias is not None:
        result += bias
    return np.rint(result.clip(0, 255, out=result), out=result) if saturate else result


def swap_bytes(x: Any) -> Any:
    """JAX has no other byte order, so it gets the bits of a big-endian float32 as a uint32."""
    return (x << 24 | (x & 0xFF00) << 8 | x >> 8 & 0xFF00 | x >> 24).view(np.float32)


def _view(code: str, operation: Operation) -> str:
    """An operation that is a view in NumPy, in the syntax that the others share."""
    match operation:
        case ("permute", axes):
            return f"{code}.transpose({axes})"
        case ("reshape", shape):
            return f"{code}.reshape({shape})"
        case ("flip", axis):
            entry = "::-1"
        case ("subsample", axis, stride):
            entry = f"::{stride}"
        case ("crop", axis, skip, keep):
            entry = f"{skip}:{skip + keep}"
    return f"{code}[{':, ' * axis}{entry}]"


def _repeats(code: str, method: str, factors: Shape, inner_first: bool) -> str:
    calls = [f".{method}({factor}, {axis})" for axis, factor in enumerate(factors) if factor != 1]
    return code + "".join(reversed(calls) if inner_first else calls)


def _broadcasting(module: str, step: Step) -> Step:
    """Like `step`, but tiles and stretches by adding axes, broadcasting and merging them."""

    def broadcast(code: str, shape: Shape, operation: Operation) -> str:
        if operation[0] not in ("tile", "stretch"):
            return step(code, shape, operation)
        order = -1 if operation[0] == "tile" else 1
        pairs = pair_up(shape, operation[1])
        narrow = tuple(n for size, _ in pairs for n in (size, 1)[::order])
        wide = tuple(n for pair in pairs for n in pair[::order])
        merged = shape_after(shape, operation)
        return f"{module}.broadcast_to({code}.reshape({narrow}), {wide}).reshape({merged})"

    return broadcast


def _numpy_step(module: str, other_way: bool, code: str, shape: Shape, operation: Operation) -> str:
    """NumPy's own functions, or those of the same names in JAX or restride."""
    match operation:
        case ("tile", counts):
            return f"{module}.tile({code}, {counts})"
        case ("stretch", factors):
            return _repeats(code, "repeat", factors, other_way)
        case ("pad", widths, mode):
            return f"{module}.pad({code}, {widths}, {mode!r})"
        case ("roll", shifts):
            return f"{module}.roll({code}, {shifts}, {tuple(range(len(shifts)))})"
        case ("take", axis, _):
            unchecked = ", mode='clip'" * other_way
            return f"{module}.take({code}, indices, {axis}{unchecked})"
        case ("stack" | "concatenate" as join, axis):
            return f"{module}.{join}({code}, {axis})"
        case ("astype", *_):
            settings = settings_of(operation)
            saturates, bias = settings.get("saturate", False), settings.get("bias")
            if module == "np":
                code = f"np.ascontiguousarray({code})" if other_way else code
                if settings:
                    code = f"scaled({code}, scale, {'bias' if bias else None}, {saturates})"
                return f"{code}.astype(dtype, order='C', copy=False)"
            if settings:
                code = f"({code}.astype('float32') * scale{' + bias' if bias else ''})"
            return f"{code}{'.clip(0, 255).round()' * saturates}.astype(dtype)"
    return _view(code, operation)


def _torch_step(other_way: bool, code: str, shape: Shape, operation: Operation) -> str:
    match operation:
        case ("permute", axes):
            return f"{code}.permute({axes})"
        case ("flip", axis):
            return f"{code}.flip({axis})"
        case ("tile", counts):
            return f"{code}.tile({counts})"
        case ("stretch", factors):
            return _repeats(code, "repeat_interleave", factors, other_way)
        case ("pad", widths, "constant"):
            return f"F.pad({code}, {sum(reversed(widths), ())})"
        case ("pad", (rows, columns, (0, 0)), mode):
            mode = {"edge": "replicate", "wrap": "circular"}.get(mode, mode)
            padded = f"F.pad({code}[None].permute(0, 3, 1, 2), {columns + rows}, {mode!r})"
            return f"{padded}.permute(0, 2, 3, 1)[0]"
        case ("roll", shifts):
            axes = tuple(axis for axis, shift in enumerate(shifts) if shift)
            return f"{code}.roll({tuple(shifts[axis] for axis in axes)}, {axes})"
        case ("take", axis, _):
            return f"{code}.index_select({axis}, indices)"
        case ("stack" | "concatenate" as join, axis):
            return f"torch.{join}({code}, {axis})"
        case ("astype", name, *_):
            settings = settings_of(operation)
            code = f"{code}.contiguous()" if other_way else code
            dense = "memory_format=torch.contiguous_format"
            if settings:
                code = f"{code}.to(torch.float32, copy=True, {dense}).mul_(scale)"
                code += ".add_(bias)" * bool(settings["bias"])
                code += ".clamp_(0, 255).round_()" * settings.get("saturate", False)
            return f"{code}.to(torch.{name}, {dense})"
    return _view(code, operation)


def _each_way(workload: Workload, module: str, step: Callable[..., str], start: str) -> list[str]:
    steps: list[Step] = [partial(step, False), partial(step, True)]
    steps.append(_broadcasting(module, steps[0]))
    orders = (workload, workload.with_conversion_first())
    return list(dict.fromkeys(order.spell(way, start) for order in orders for way in steps))


def for_numpy(workload: Workload) -> list[str]:
    """The first defines the right result."""
    ways = _each_way(workload, "np", partial(_numpy_step, "np"), "x")
    return [f"np.ascontiguousarray({code})" for code in ways]


def for_jax(workload: Workload) -> list[str]:
    start = "x" if workload.dtype.isnative else "swap_bytes(x)"
    return _each_way(workload, "jnp", partial(_numpy_step, "jnp"), start)


def for_torch(workload: Workload) -> list[str]:
    swapped = f"x.view(torch.uint8).view(-1, 4).flip(1).view(torch.float32).view({workload.shape})"
    start = "x" if workload.dtype.isnative else swapped
    ways = [f"{code}.contiguous()" for code in _each_way(workload, "torch", _torch_step, start)]
    match workload.ops:
        case [("reshape", (n, c, r, s, h, w)), ("permute", (0, 1, 4, 2, 5, 3))] if r == s:
            ways.append(f"torch.pixel_shuffle(x.view({n, c * r * r, h, w}), {r})")
        case [("stretch", factors)] if len(factors) in (2, 3) and workload.dtype.itemsize in (1, 4):
            items = "x.view(torch.uint8)" if workload.dtype.itemsize == 1 else "x.view(torch.float)"
            size = shape_after(workload.shape, workload.ops[0])
            if workload.shape[-1] > 4 or factors[-1] != 1:
                ways.append(f"F.interpolate({items}[None, None], {size})")
            elif len(factors) == 3:
                channels_last = f"{items}[None].permute(0, 3, 1, 2)"
                ways.append(
                    f"F.interpolate({channels_last}, {size[:2]}).permute(0, 2, 3, 1).contiguous()"
                )
    return ways


def _restride_call(operation: Operation) -> tuple[str, str]:
    """The name and the arguments, which a function and the method of a `Lazy` share."""
    match operation:
        case ("pad", widths, mode):
            return "pad", f"{widths}, {mode!r}"
        case ("roll", shifts):
            return "roll", f"{shifts}, {tuple(range(len(shifts)))}"
        case ("take", axis, _):
            return "take", f"indices, {axis}"
        case ("astype", *_):
            settings = settings_of(operation)
            factors = "".join(
                f", {name}={name}" for name in ("scale", "bias") if settings.get(name)
            )
            return "astype", f"dtype{factors}" + ", saturate=True" * settings.get("saturate", False)
    return operation[0], ", ".join(map(str, operation[1:]))


def for_restride(workload: Workload) -> list[str]:
    """NumPy's views and then one call where that will do, and otherwise a lazy chain."""
    is_lazy = any(operation[0] not in _VIEWS for operation in workload.ops[:-1])

    def step(code: str, shape: Shape, operation: Operation) -> str:
        (name, arguments), is_last = _restride_call(operation), operation is workload.ops[-1]
        if is_last and name == "permute":
            return f"restride.transpose({code}, {arguments})"
        if is_last and name in _VIEWS:
            return f"restride.copy({_view(code, operation)})"
        if is_last:
            return f"restride.{name}({code}, {arguments})"
        return _view(code, operation) if name in _VIEWS else f"{code}.{name}({arguments})"

    return [workload.spell(step, "restride.lazy(x)" if is_lazy else "x")]
