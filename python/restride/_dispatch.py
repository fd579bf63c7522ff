"""Results that involve more than plain NumPy arrays. The compiled functions hand those over."""

import sys
from typing import Any

from . import _files, _native
from ._borrow import borrow, borrow_in_place, tensor_behind
from ._kinds import is_dask, is_masked


def finish(job: _native.Job, z: _native.Lazy, out: Any) -> Any:
    """Makes the result of `z`: with our kernels, or else with the library that its arrays need."""
    sources = z._sources
    if _files.are_among(sources):
        return _files.read(job, z, sources, out)
    if _involves_torch(z, sources, out) and not any(map(is_dask, sources)):
        from . import _torch

        return _torch.run(job, z, sources, out)
    if out is None and any(map(is_dask, sources)):
        from . import _dask

        return _dask.run(job, z)
    if out is None and any(map(is_masked, sources)):
        from . import _masked

        return _masked.run(job, z)
    arrays = [borrow(job.name, source) for source in sources]
    if out is None:
        return job.run(z, arrays)
    job.run(z, arrays, borrow_in_place(job.name, "out", out))
    return out


def other_library(z: _native.Lazy, out: Any) -> str | None:
    """The name of the library that would run the steps in place of our kernels, if any."""
    sources = z._sources
    if any(map(is_dask, sources)):
        return "Dask"
    if _involves_torch(z, sources, out):
        from . import _torch

        return "PyTorch" if _torch.needs_own_operations(z, sources, out) else None
    return None


def _involves_torch(z: _native.Lazy, sources: list[Any], out: Any) -> bool:
    if z._tensor_dtype is not None or z._has_operands:
        return True
    return "torch" in sys.modules and any(tensor_behind(x) is not None for x in (out, *sources))
