"""Zarr stores for the tests of `convert` with an executor."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

import restride

MAPS = np.arange(1, 1 + 60 * 100 * 200, dtype="u4").reshape(60, 100, 200)
# With so little memory, this takes two passes of several tasks each.
TO_SERIES: dict[str, Any] = {"chunks": (-1, 10, 20), "memory": "1M", "compress": "zstd:1"}


@pytest.fixture
def folder(monkeypatch: pytest.MonkeyPatch) -> Iterator[Path]:
    """The working folder, with `maps.zarr`. It is in memory if it can be, since each task syncs."""
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None) as path:
        monkeypatch.chdir(path)
        restride.convert(MAPS, "maps.zarr", chunks=(1, -1, -1), compress=False)
        yield Path(path)


def load(store: str, array: str | None = None) -> NDArray[Any]:
    described = restride.info(store, array=array)[0]
    result = np.empty(described["shape"], described["dtype"])
    restride.convert(store, result, array=array)
    return result
