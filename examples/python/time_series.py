"""Turns a file of raw camera frames into a time series for each pixel, in 1 MiB of buffers."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import restride

frames = np.random.default_rng(0).integers(0, 4096, (500, 48, 64), dtype=np.uint16)

with TemporaryDirectory() as folder:
    source, target = Path(folder, "frames.raw"), Path(folder, "series.npy")
    frames.tofile(source)
    shape = restride.convert(
        source, target, "t h w -> h w t", dtype=np.uint16, shape=(-1, 48, 64), memory="1M"
    )
    print(f"{source.stat().st_size} bytes of frames became {shape}")
    assert np.array_equal(np.load(target)[10, 20], frames[:, 10, 20])
