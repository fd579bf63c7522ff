"""Turns a microscope's OME-TIFF into an OME-Zarr pyramid: the image, and ever smaller copies of it.

Each level halves the one before, until one fits in a chunk. The size of a pixel is carried over.
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import tifffile
import zarr
from zarr.codecs import BloscCodec, ZstdCodec

import restride

CHUNK = 1024
CODECS = {"blosc": BloscCodec(cname="lz4", shuffle="shuffle"), "zstd": ZstdCodec(level=3)}


def convert(source: Path, target: Path, codec: str = "blosc") -> None:
    """Blosc is much faster on counts of photons than the default, zstd."""
    restride.convert(source, target, pyramid=True, compress=codec)


def convert_with_tifffile(source: Path, target: Path, codec: str = "blosc") -> None:
    """This holds a plane at a time, and writes only the pixels, without OME's metadata."""
    group = zarr.open_group(target, mode="w")
    with tifffile.TiffFile(source) as file, ThreadPoolExecutor() as pool:
        count, side, _ = file.series[0].shape
        sides = [side >> nth for nth in range(1 + ((side - 1) // CHUNK).bit_length())]
        storage = {"dtype": "u2", "chunks": (1, CHUNK, CHUNK), "compressors": CODECS[codec]}
        levels = [
            group.create_array(str(n), shape=(count, it, it), **storage)
            for n, it in enumerate(sides)
        ]
        for channel in range(count):
            plane, writes = file.asarray(key=channel, maxworkers=cv2.getNumberOfCPUs()), []
            for level in levels:  # One is written while the next is made.
                if level.shape[1:] != plane.shape:
                    plane = cv2.resize(plane, level.shape[1:], interpolation=cv2.INTER_AREA)
                writes.append(pool.submit(level.__setitem__, channel, plane))
            for write in writes:
                write.result()


def write_slide(path: Path, channels: int, side: int) -> None:
    """Counts of photons: a smooth field with noise, in compressed tiles."""
    wave = np.sin(np.arange(side, dtype="f4") / 90)
    counts = np.random.default_rng(0).integers(32, size=(channels, side, side), dtype="u2")
    counts += (300 + 200 * np.outer(wave, wave)).astype("u2")
    metadata = {"axes": "CYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    storage = {"tile": (512, 512), "compression": "zlib", "compressionargs": {"level": 1}}
    tifffile.imwrite(path, counts, photometric="minisblack", metadata=metadata, **storage)


def check_equal(one: Path, other: Path) -> None:
    first, second = (dict(zarr.open_group(it, mode="r").arrays()) for it in (one, other))
    assert first.keys() == second.keys()
    for name, level in first.items():
        # A mean that ends in a half may be rounded either way, once for each level.
        error = cv2.norm(level[:].ravel(), second[name][:].ravel(), cv2.NORM_INF)
        assert level.shape == second[name].shape and error <= int(name)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        slide, ours, usual = (Path(folder, it) for it in ("in.ome.tif", "a.ome.zarr", "b.zarr"))
        write_slide(slide, channels=2, side=2080)
        convert(slide, ours)
        convert_with_tifffile(slide, usual)
        check_equal(ours, usual)
        print("The levels have the shapes", *(level["shape"] for level in restride.info(ours)))
