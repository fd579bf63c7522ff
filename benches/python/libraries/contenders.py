"""Each library's calls, on a source that is already its own kind of array."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import jax
import numpy as np
import torch

import restride

from . import opencv, spellings
from .results import SUBJECT
from .workloads import Array, Workload


@dataclass(frozen=True)
class Call:
    library: str
    # What the tables show, and what runs. They differ only for a compiled function.
    spelling: str
    code: str
    names: dict[str, Any]


def set_up() -> dict[str, str]:
    """Gives every library this process's cores, and returns their versions."""
    if not restride._native.IS_OPTIMISED:
        raise SystemExit("error: restride is a debug build; run `make python-release`")
    threads = len(os.sched_getaffinity(0))
    os.environ["RESTRIDE_NUM_THREADS"] = str(threads)
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    cv2.setNumThreads(threads)
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    # Handing each call to another thread would only add to its time.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    modules = {SUBJECT: restride, "NumPy": np, "PyTorch": torch, "JAX": jax, "OpenCV": cv2}
    return {name: str(module.__version__) for name, module in modules.items()}


def calls(workload: Workload, x: Array) -> Iterator[Call]:
    for code in spellings.for_restride(workload):
        yield Call(SUBJECT, code, code, {"restride": restride, "x": x})

    for code in spellings.for_numpy(workload):
        yield Call("NumPy", code, code, {"np": np, "x": x})

    # PyTorch has few kernels for unsigned types wider than a byte.
    signed = x.view(f"i{x.itemsize}") if x.dtype.kind == "u" and x.itemsize > 1 else x
    names = {"torch": torch, "F": torch.nn.functional, "x": torch.from_numpy(signed).clone()}
    for code in spellings.for_torch(workload):
        yield Call("PyTorch", code, code, names)

    on_device = jax.device_put(x).block_until_ready()
    for code in spellings.for_jax(workload):
        compiled = jax.jit(eval(f"lambda x: {code}", {"jnp": jax.numpy}))
        yield Call("JAX", code, "f(x).block_until_ready()", {"f": compiled, "x": on_device})

    for image, code in opencv.ways(workload, x):
        yield Call("OpenCV", code, code, {**opencv.NAMES, "x": image})
