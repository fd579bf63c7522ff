"""What `torch.compile` traces in place of our compiled functions, which it cannot look into.

Each call becomes one node of the graph. The compiler then runs that node on tensors that have no
memory, so that it comes apart into PyTorch's own operations. This module is imported just after
the compiler is, since a model may be compiled before it has ever called us.
"""

import os
import pkgutil
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch._dynamo import allow_in_graph, disable, substitute_in_graph, trace_rules
from torch.utils._pytree import tree_map_only

from . import _native, _tensor
from ._torch import write
from ._torch_replay import rearrange_with_symbols

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    name: getattr(_native, name)
    for name in (
        *("astype", "concatenate", "copy", "lazy", "pad", "rearrange", "rebin", "repeat", "roll"),
        *("stack", "stretch", "take", "tile", "transpose"),
    )
}
_FUNCTIONS |= {"Lazy.stack": _native.Lazy.stack, "Lazy.concatenate": _native.Lazy.concatenate}

# These functions take `out` by position too, at this place.
_PLACES_OF_OUT = {"copy": 1, "stack": 2, "concatenate": 2, "take": 3}


class Traced:
    """What a `Lazy` is while it is traced. Each step runs at once, and the compiler fuses them."""

    def __init__(self, tensor: Any) -> None:
        self.tensor = tensor
        self.shape, self.ndim, self.dtype = tuple(tensor.shape), tensor.ndim, tensor.dtype
        self.size = tensor.numel()

    def __len__(self) -> Any:
        return self.shape[0]

    def __iter__(self) -> Iterator["Traced"]:
        return iter([Traced(part) for part in self.tensor.unbind()])


def _node(name: str, is_method: bool, *arguments: Any, **keywords: Any) -> Any:
    """One call of a function or of a method of `Lazy`, which the graph holds as one node."""
    if name in ("rearrange", "repeat") and len(arguments) == 2 and isinstance(arguments[1], str):
        sizes = {key: size for key, size in keywords.items() if key not in ("sizes", "threads")}
        sizes |= keywords.get("sizes") or {}
        if any(isinstance(size, torch.SymInt) for size in sizes.values()):
            x = _native.stack(arguments[0]) if isinstance(arguments[0], list) else arguments[0]
            return rearrange_with_symbols(name, x, arguments[1], sizes)
    for key in keywords.keys() & {"scale", "bias", "constant_values", "fill", "pad"}:
        # The core needs their values, so numbers that the compiler made symbols become constants.
        keywords[key] = tree_map_only(torch.SymFloat, float, keywords[key])
        keywords[key] = tree_map_only(torch.SymInt, int, keywords[key])
    # These two work out widths from the sizes, which must therefore be fixed.
    if name == "stack" and keywords.get("pad") is not None:
        keywords.pop("threads", None)
        return _native.copy(_native.Lazy.stack(*arguments[:2], **keywords))
    if name == "pad" and keywords.get("fill") is not None:
        return _native.pad(_native.lazy(arguments[0]), *arguments[1:], **keywords)
    if not is_method:
        return _FUNCTIONS[name](*arguments, **keywords)
    z = _tensor.as_lazy(name, arguments[0], hides_shape=True)
    return _native.copy(getattr(z, name)(*arguments[1:], **keywords))


def _call_untraced(name: str, *arguments: Any, **keywords: Any) -> Any:
    return _FUNCTIONS[name](*arguments, **keywords)


# The rest of the package works on real memory, so the compiler must leave it to Python.
for _module in pkgutil.iter_modules([os.path.dirname(__file__)]):
    if _module.name not in ("_compile", "_native"):
        trace_rules.add(f"{__package__}.{_module.name}")

allow_in_graph([_node, write])
_untraced = disable(_call_untraced)


def _for_graph(value: Any) -> Any:
    """An argument in a form that a graph can hold."""
    if isinstance(value, Traced):
        return value.tensor
    if isinstance(value, np.ndarray):
        return torch.as_tensor(value)
    if isinstance(value, list | tuple | range):
        return [_for_graph(entry) for entry in value]
    if isinstance(value, np.dtype):
        return value.name
    return value.__name__ if isinstance(value, type) else value


def _holds_tensor(x: Any) -> bool:
    if isinstance(x, list | tuple):
        return any(_holds_tensor(entry) for entry in x)
    return isinstance(x, torch.Tensor | Traced)


def _trace(name: str, is_method: bool, arguments: Any, keywords: dict[str, Any]) -> Any:
    # A subscript is the one argument in which a list does not mean what a tuple does.
    arguments = list(arguments) if name == "__getitem__" else _for_graph(arguments)
    keywords = {key: _for_graph(value) for key, value in keywords.items()}
    if len(arguments) > 1 and isinstance(arguments[1], _native.Pattern):
        keywords["sizes"] = {**arguments[1].sizes, **(keywords.get("sizes") or {})}
        arguments[1] = arguments[1]._text
    counts = arguments[1] if len(arguments) > 1 else keywords.get("repeats")
    if name == "repeat" and isinstance(counts, torch.Tensor):
        # The result's shape depends on values, which the compiler does not have yet.
        axis = arguments[2] if len(arguments) > 2 else keywords.get("axis")
        x = _node("stack", False, arguments[0]) if isinstance(arguments[0], list) else arguments[0]
        return torch.repeat_interleave(x, counts.long(), axis)
    return _node(name, is_method, *arguments, **keywords)


def _by_position(name: str, given: Any, keywords: dict[str, Any]) -> tuple[Any, ...]:
    """The arguments, with the array and any pattern moved here from `keywords`."""
    arguments = list(given)
    for place, keys in enumerate([("x", "tensor", "arrays"), ("repeats", "pattern")]):
        for key in keys:
            if len(arguments) == place and key in keywords:
                arguments.append(keywords.pop(key))
    if name in ("rearrange", "repeat") and isinstance(keywords.get("out"), int):
        keywords["sizes"] = {**(keywords.get("sizes") or {}), "out": keywords.pop("out")}
    if name.endswith(("stack", "concatenate")) and arguments and isinstance(arguments[0], Iterator):
        arguments[0] = list(arguments[0])
    return tuple(arguments)


def _function(name: str) -> Callable[..., Any]:
    """What the compiler traces in place of our function of this name."""

    def traced(*arguments: Any, **keywords: Any) -> Any:
        arguments = _by_position(name, arguments, keywords)
        place = _PLACES_OF_OUT.get(name, len(arguments))
        out = arguments[place] if place < len(arguments) else keywords.get("out")
        is_for_graph = arguments and _holds_tensor(arguments[0])
        if not is_for_graph or not (out is None or isinstance(out, torch.Tensor)):
            return _untraced(name, *arguments, **keywords)
        if name == "lazy":
            x = _for_graph(arguments[0])
            return Traced(_node("stack", False, x) if isinstance(x, list) else x)
        keywords.pop("out", None)
        if place < len(arguments):
            arguments = (*arguments[:place], None, *arguments[place + 1 :])
        result = _trace(name.removeprefix("Lazy."), False, arguments, keywords)
        if name.startswith("Lazy."):
            return Traced(result)
        return result if out is None else write(name, result, out)

    return traced


def _method(name: str) -> Callable[..., Traced]:
    """The method of `Traced` that takes the place of this method of `Lazy`."""

    def traced(self: Traced, *arguments: Any, **keywords: Any) -> Traced:
        return Traced(_trace(name, True, (self.tensor, *arguments), keywords))

    return traced


for _name, _original in _FUNCTIONS.items():
    substitute_in_graph(_original, skip_signature_check=True)(_function(_name))

for _name, _member in vars(_native.Lazy).items():
    if type(_member) is type(str.upper) and not _name.startswith("_") or _name == "__getitem__":
        setattr(Traced, _name, _method(_name))
