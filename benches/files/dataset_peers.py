"""The stores that datasets.py converts, the same job in xarray with Dask, and the checks."""

import sys
from pathlib import Path

import numpy as np
import xarray
from numpy.typing import NDArray
from xarray import Dataset

MAP = (721, 1440)
# Ten months of this take about as much as one packed month of the other.
COARSE_MAP = (241, 480)


def maps(times: NDArray[np.datetime64], shape: tuple[int, int]) -> Dataset:
    """A smooth field with a season and noise, from north to south and from longitude 0."""
    lat, lon = np.linspace(90, -90, shape[0]), np.linspace(0, 360, shape[1], endpoint=False)
    days = (times - np.datetime64("2000")) / np.timedelta64(1, "D")
    rng = np.random.default_rng(int(days[0]))
    heat = rng.standard_normal((len(times), *shape), dtype="f4")
    heat += 250 + 50 * np.cos(np.radians(lat))[:, None] + 5 * np.sin(np.radians(3 * lon))
    heat += 10 * np.sin(days / 58)[:, None, None]
    coordinates = {"time": times.astype("M8[s]"), "lat": lat, "lon": lon}
    return Dataset({"heat": (tuple(coordinates), heat, {"units": "K"})}, coordinates)


def steps(month: np.datetime64, hours: int) -> NDArray[np.datetime64]:
    return np.arange(month.astype("M8[h]"), (month + 1).astype("M8[h]"), hours)


def write(folder: Path, job: str, gigabytes: float) -> None:
    months = np.datetime64("2023-01") + np.arange(round(8 * gigabytes))
    if job == "region":
        for month in months:
            part = maps(steps(month, 12), MAP)
            least, most = float(part.heat.min()), float(part.heat.max())
            packing = {"scale_factor": (most - least) / 65000, "add_offset": (most + least) / 2}
            heat = {"dtype": "i2", "_FillValue": -32767, "chunks": (1, *MAP), **packing}
            part.to_zarr(folder / f"months/era_{month}.zarr", encoding={"heat": heat})
    else:
        # A month has 30 days here, since the chunks of an array all have one shape.
        for number in range(10 * len(months) + 1):
            part = maps(np.datetime64("2013-01-01") + 30 * number + np.arange(30), COARSE_MAP)
            path = folder / ("month.zarr" if number == 10 * len(months) else "years.zarr")
            if path.exists():
                part.to_zarr(path, append_dim="time")
            else:
                part.to_zarr(path, encoding={"heat": {"chunks": (30, *COARSE_MAP)}})


def region(folder: Path) -> Dataset:
    def cut(month: Dataset) -> Dataset:
        month = month.assign_coords(lon=(month.lon + 180) % 360 - 180).sortby(["lat", "lon"])
        # Otherwise every month would be packed by the first one's factors, and overflow.
        return month.sel(lat=slice(20, 80), lon=slice(-60, 60)).drop_encoding()

    # Cutting each month before Dask sees it spares decoding what is left out.
    paths = sorted(folder.glob("months/*"))
    parts = [cut(xarray.open_zarr(path, chunks=None)).chunk(time=2) for path in paths]
    joined = xarray.concat(parts, "time")
    joined.heat.encoding["chunks"] = (1, *joined.heat.shape[1:])
    return joined


def is_right(folder: Path, job: str) -> bool:
    """Compares some of the times and places."""
    if job == "append":
        found = xarray.open_zarr(folder / "years.zarr", chunks=None).isel(time=slice(-30, None))
        return found.identical(xarray.open_zarr(folder / "month.zarr", chunks=None))
    found = xarray.open_zarr(folder / "out.zarr", chunks=None)
    some = {"time": slice(None, None, 97)}
    return found.isel(some).identical(region(folder).isel(some))


if __name__ == "__main__":
    action, folder, job = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
    if action == "write":
        write(folder, job, float(sys.argv[4]))
    elif action == "xarray":
        region(folder).to_zarr(folder / "out.zarr")
    else:
        sys.exit(not is_right(folder, job))
