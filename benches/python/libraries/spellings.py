"""A workload as the users of each array library write it: an expression of the source `x`.

Where there are several usual ways, all are given, and the fastest one competes.
"""

from collections.abc import Callable
from functools import partial

from .workloads import Operation, Shape, Workload, pair_up, shape_after

Step = Callable[[str, Shape, Operation], str]


def _view(code: str, operation: Operation) -> str:
    """An operation that is a view in NumPy, in the syntax that JAX and PyTorch share."""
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


def _numpy_step(
    module: str, inner_first: bool, code: str, shape: Shape, operation: Operation
) -> str:
    match operation:
        case ("tile", counts):
            return f"{module}.tile({code}, {counts})"
        case ("stretch", factors):
            return _repeats(code, "repeat", factors, inner_first)
    return _view(code, operation)


def _torch_step(inner_first: bool, code: str, shape: Shape, operation: Operation) -> str:
    match operation:
        case ("permute", axes):
            return f"{code}.permute({axes})"
        case ("flip", axis):
            return f"{code}.flip({axis})"
        case ("tile", counts):
            return f"{code}.tile({counts})"
        case ("stretch", factors):
            return _repeats(code, "repeat_interleave", factors, inner_first)
    return _view(code, operation)


def _each_way(workload: Workload, module: str, step: Callable[..., str]) -> list[str]:
    steps: list[Step] = [partial(step, False), partial(step, True)]
    steps.append(_broadcasting(module, steps[0]))
    return list(dict.fromkeys(workload.spell(way) for way in steps))


def for_numpy(workload: Workload) -> list[str]:
    """The first defines the right result."""
    ways = _each_way(workload, "np", partial(_numpy_step, "np"))
    return [f"np.ascontiguousarray({code})" for code in ways]


def for_jax(workload: Workload) -> list[str]:
    return _each_way(workload, "jnp", partial(_numpy_step, "jnp"))


def for_torch(workload: Workload) -> list[str]:
    ways = [f"{code}.contiguous()" for code in _each_way(workload, "torch", _torch_step)]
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


def for_restride(workload: Workload) -> list[str]:
    """NumPy's views, and then one call."""

    def step(code: str, shape: Shape, operation: Operation) -> str:
        name, argument, *_ = operation
        if name in ("tile", "stretch"):
            return f"restride.{name}({code}, {argument})"
        if operation is not workload.ops[-1]:
            return _view(code, operation)
        if name == "permute":
            return f"restride.transpose({code}, {argument})"
        return f"restride.copy({_view(code, operation)})"

    return [workload.spell(step)]
