"""Each library's calls for a workload, on a source that is already its own kind of array."""

import ctypes
import os
from collections.abc import Iterator
from typing import Any

import cv2
import jax
import numpy as np
import torch

import restride

from . import opencv, spellings
from .contest import Call
from .ready import have_same_bytes
from .results import PLAIN_COPY, SUBJECT
from .workloads import Array, Workload, dtype_named

# Room for a result and a peer's temporaries, in results.
HEADROOM = 4

torch.set_num_threads(len(os.sched_getaffinity(0)))
torch.set_grad_enabled(False)
cv2.setNumThreads(len(os.sched_getaffinity(0)))
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)
# Handing each call to another thread would only add to its time.
jax.config.update("jax_cpu_enable_async_dispatch", False)


def _tensor(x: Any) -> Any:
    if not isinstance(x, np.ndarray):
        return x
    # PyTorch has one byte order, and few kernels for unsigned types wider than a byte.
    is_opaque = not x.dtype.isnative or (x.dtype.kind == "u" and x.itemsize > 1)
    return torch.from_numpy(x.view(f"i{x.itemsize}") if is_opaque else x).clone()


def _peers(workload: Workload, names: dict[str, Any]) -> Iterator[Call]:
    for code in spellings.for_numpy(workload):
        yield Call("NumPy", code, names)

    tensors = {"torch": torch, "F": torch.nn.functional} | jax.tree.map(_tensor, names)
    for code in spellings.for_torch(workload):
        yield Call("PyTorch", code, tensors)

    x = names["x"] if workload.dtype.isnative else names["x"].view(np.uint32)
    x, indices = jax.block_until_ready(jax.device_put((x, names.get("indices"))))
    constants = {**names, "jnp": jax.numpy, "swap_bytes": spellings.swap_bytes}
    for code in spellings.for_jax(workload):
        compiled = jax.jit(eval(f"lambda x, indices=None: {code}", constants))
        call = "f(x)" if indices is None else "f(x, indices)"
        arguments = {"f": compiled, "x": x, "indices": indices}
        yield Call("JAX", f"{call}.block_until_ready()", arguments, code)

    for image, code in opencv.ways(workload, names["x"]):
        yield Call("OpenCV", code, {**names, **opencv.NAMES, "x": image})


def _as_numpy(x: Any) -> Array:
    if isinstance(x, torch.Tensor) and x.dtype == torch.bfloat16:
        return np.asarray(x.view(torch.int16)).view(dtype_named("bfloat16"))
    return np.asarray(x)


def _is_close(found: Array, expected: Array) -> bool:
    """A peer may round once where NumPy rounds twice, so a spread of items need only be close."""
    found, expected = (
        each[:: 1 + each.size // 1_000_003].astype("f8") for each in (found, expected)
    )
    return bool(np.allclose(found, expected, rtol=1e-2, atol=1 if expected.max() > 200 else 1e-4))


def _check(call: Call, expected: Array, may_round: bool) -> None:
    """The result must be new, dense and in C order, with the expected bytes."""
    result = _as_numpy(call.run())
    found, source = result.reshape(-1).view(expected.dtype), jax.tree.leaves(call.names["x"])[0]
    if np.may_share_memory(result, _as_numpy(source)):
        fault = "no new array"
    elif not result.flags.c_contiguous:
        fault = "a result that is not in C order"
    elif have_same_bytes(found, expected) or (may_round and _is_close(found, expected)):
        # The next call may be given this memory, and must not find the right answer in it.
        ctypes.memset(result.ctypes.data, 0, result.nbytes)
        return
    else:
        fault = "a wrong result"
    raise SystemExit(f"error: {call.library} gave {fault} for {call.spelling or call.code}")


def calls(workload: Workload, with_peers: bool) -> list[Call]:
    names = {"x": workload.source(), **workload.arguments()}
    names |= {"np": np, "restride": restride, "scaled": spellings.scaled}
    expected = eval(spellings.for_numpy(workload)[0], dict(names)).reshape(-1)
    found = [Call(SUBJECT, code, dict(names)) for code in spellings.for_restride(workload)]
    if with_peers:
        plain = Call(PLAIN_COPY, "x.copy()", {"x": expected.view(np.uint8)})
        found += [plain, *_peers(workload, names)]
    # An allocator that keeps its memory grows now, and not in somebody's turn.
    np.ones(HEADROOM * expected.nbytes, np.uint8)
    for call in found:
        _check(call, expected, workload.converts and call.library != SUBJECT)
    return found
