"""Joins monthly netCDF files of daily maps into a Zarr store of time series, which xarray opens.

A source has a chunk for each day, so the history of one place means reading all of them. In the
result, that history is in one chunk.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import xarray

import restride

SIDE = 32


def convert(months: Path, target: Path) -> None:
    chunks = {"time": -1, "lat": SIDE, "lon": SIDE}
    restride.convert(sorted(months.glob("*.nc")), target, ("concatenate", "time"), chunks=chunks)


def convert_with_xarray(months: Path, target: Path) -> None:
    """This holds the whole year in memory. Dask is faster with tasks of many chunks."""
    maps = xarray.open_mfdataset(sorted(months.glob("*.nc")), chunks={"time": -1})
    series = maps.chunk(time=-1, lat=SIDE, lon=-1).drop_encoding()
    encoding = {"heat": {"chunks": (maps.sizes["time"], SIDE, SIDE)}}
    series.to_zarr(target, encoding=encoding, consolidated=False)


def write_months(folder: Path, rows: int) -> None:
    """A smooth field with noise. Each file counts its days from its own first."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    lat, lon = np.linspace(90, -90, rows), np.linspace(0, 360, 2 * rows, endpoint=False)
    climate = 250 + 50 * np.cos(np.radians(lat))[:, None] + 5 * np.sin(np.radians(3 * lon))
    encoding = {"heat": {"zlib": True, "complevel": 1, "chunksizes": (1, *climate.shape)}}
    for month in np.arange("2025", "2026", dtype="M8[M]"):
        days = np.arange(month, month + np.timedelta64(1, "M"), dtype="M8[D]").astype("M8[s]")
        heat = climate.astype("f4") + rng.standard_normal((len(days), *climate.shape), dtype="f4")
        coordinates = {"time": days, "lat": lat, "lon": lon}
        maps = xarray.Dataset({"heat": (tuple(coordinates), heat, {"units": "K"})}, coordinates)
        maps.to_netcdf(folder / f"{month}.nc", encoding=encoding)


def check_equal(one: Path, other: Path) -> None:
    first, second = (xarray.open_zarr(it, chunks=None, consolidated=False) for it in (one, other))
    xarray.testing.assert_identical(first, second)
    assert first.heat.encoding["chunks"] == second.heat.encoding["chunks"] == (365, SIDE, SIDE)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        months, ours, usual = (Path(folder, it) for it in ("months", "ours.zarr", "usual.zarr"))
        write_months(months, rows=48)
        convert(months, ours)
        convert_with_xarray(months, usual)
        check_equal(ours, usual)
        place = xarray.open_zarr(ours, consolidated=False).heat.sel(lat=52, lon=5, method="nearest")
        print(f"The mean of {place.size} days at one place is {place.mean().values:.1f} K")
