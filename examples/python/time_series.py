"""Turns a year of daily maps in Zarr into time series that xarray opens.

The source has a chunk for each day, so the history of one place means reading all of it. In the
result, that history is in one chunk.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import dask.array
import numpy as np
import xarray

import restride

SIDE = 24


def to_series(source: Path, target: Path) -> None:
    restride.convert(source, target, chunks=(-1, SIDE, SIDE), memory="256M")


def to_series_with_xarray(source: Path, target: Path) -> None:
    """This holds the whole year in memory. Large tasks make it faster than one for each chunk."""
    maps = xarray.open_zarr(source, chunks={"time": 16}, consolidated=False)
    series = maps.chunk(time=-1, lat=2 * SIDE, lon=-1)
    del series.heat.encoding["preferred_chunks"]
    series.heat.encoding["chunks"] = (maps.sizes["time"], SIDE, SIDE)
    series.to_zarr(target, consolidated=False)


def write_maps(path: Path, rows: int) -> None:
    """A smooth field with a season, and noise."""
    days = np.arange("2025", "2026", dtype="datetime64[D]").astype("datetime64[s]")
    lat, lon = np.linspace(-90, 90, rows), np.linspace(0, 360, 2 * rows, endpoint=False)
    climate = 250 + 50 * np.cos(np.radians(lat))[:, None] + 5 * np.sin(np.radians(3 * lon))
    season = 10 * np.sin(np.arange(len(days)) / 58)[:, None, None]
    shape = (len(days), *climate.shape)
    noise = dask.array.random.default_rng(0).standard_normal(shape, chunks=(73, -1, -1), dtype="f4")
    heat = noise + climate.astype("f4") + season.astype("f4")
    coordinates = {"time": days, "lat": lat, "lon": lon}
    maps = xarray.Dataset({"heat": (tuple(coordinates), heat, {"units": "K"})}, coordinates)
    zstd = {"name": "zstd", "configuration": {"level": 1}}
    encoding = {"heat": {"chunks": (1, *climate.shape), "compressors": [zstd]}}
    maps.to_zarr(path, encoding=encoding, consolidated=False)


def check_equal(one: Path, other: Path) -> None:
    first, second = (xarray.open_zarr(it, chunks=None, consolidated=False) for it in (one, other))
    xarray.testing.assert_identical(first, second)
    assert first.heat.encoding["chunks"] == second.heat.encoding["chunks"] == (365, SIDE, SIDE)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        maps, ours, usual = (Path(folder, f"{it}.zarr") for it in ("maps", "ours", "usual"))
        write_maps(maps, rows=48)
        to_series(maps, ours)
        to_series_with_xarray(maps, usual)
        check_equal(ours, usual)
        place = xarray.open_zarr(ours, consolidated=False).heat.sel(lat=52, lon=5, method="nearest")
        print(f"The mean of {place.size} days at one place is {place.mean().values:.1f} K")
