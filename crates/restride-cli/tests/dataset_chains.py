"""Seeded random chains of steps on random datasets, against the same steps in xarray."""

import os

import numpy as np
import pytest
import xarray
from dataset_tools import restride
from xarray.testing import assert_allclose, assert_identical

pytestmark = pytest.mark.filterwarnings("ignore")
CASES = int(os.environ.get("RESTRIDE_TEST_CASES", 100))
CALENDARS = ["standard", "proleptic_gregorian", "noleap", "360_day"]
CODER = xarray.coders.CFDatetimeCoder(use_cftime=True)


class Case:
    """The groups of a dataset as xarray has them, and the options that lead there."""

    def __init__(self, seed):
        self.rng, self.options = np.random.default_rng(seed), []
        self.sizes = {dim: self.between(2, 6) for dim in ("time", "lat", "lon", "site")}
        self.calendar, self.version = self.pick(CALENDARS), self.pick([2, 3])
        self.lat = np.linspace(*self.pick([(-60, 60), (75.5, 10.25)]), self.sizes["lat"])
        self.lat = self.lat.astype(self.pick(["f4", "f8"]))
        self.area = self.rng.random((self.sizes["lat"], self.sizes["lon"]))
        self.sites = self.rng.permutation(["Oslo", "São Tomé", "x", "Ulaanbaatar", "北京", "a b"])

    def between(self, least, most):
        return int(self.rng.integers(least, most + 1))

    def pick(self, choices):
        return choices[self.between(0, len(choices) - 1)]

    def field(self, *dims):
        """Values with gaps, stored in one of several ways."""
        dims = [str(it) for it in self.rng.permutation(dims)]
        shape = [self.sizes[dim] for dim in dims]
        values = self.rng.integers(0, 100, shape).astype("f8")
        values[self.rng.random(shape) < 0.2] = np.nan
        factors = {"scale_factor": self.pick([0.5, 0.25]), "add_offset": self.pick([0.0, 40.0])}
        encoding = self.pick(
            [
                {"dtype": "f4"},
                {"dtype": "f4", "_FillValue": -9999.0},
                {"dtype": "i2", "_FillValue": self.pick([-1, 999])},
                {"dtype": "i2", "_FillValue": -32767, **factors},
            ]
        )
        encoding["chunks"] = [self.between(1, size) for size in shape]
        return xarray.Variable(dims, values, {"units": "K", "mine": [1, "a"]}, encoding)

    def write(self, path, month):
        days = self.sizes["time"]
        start, step = f"2023-{month:02}-27", self.pick(["D", "12h"])
        time = xarray.date_range(
            start, periods=days + 1, freq=step, calendar=self.calendar, use_cftime=True
        )
        lon = np.linspace(0, 360, self.sizes["lon"], endpoint=False)
        coordinates = {
            "time": ("time", time[:-1], {"bounds": "time_bnds"}),
            "lat": self.lat,
            "lon": ("lon", lon, {"units": "degrees_east"}),
            "site": self.sites[: self.sizes["site"]].astype(self.pick([object, str])),
            "area": (("lat", "lon"), self.area),
        }
        arrays = {
            "temp": self.field("time", "lat", "lon"),
            "rain": self.field("time", "site"),
            "time_bnds": (("time", "nv"), np.stack([time[:-1], time[1:]], 1)),
            "land": (("lat", "lon"), (self.area * 9).astype("u1")),
        }
        root = xarray.Dataset(arrays, coordinates, {"title": "random"})
        root.time.encoding["units"] = f"{self.pick(['hours', 'minutes'])} since 2023-{month:02}-01"
        more = {"zarr_format": self.version, "consolidated": False}
        root.to_zarr(path, **more)
        xarray.Dataset({"wind": self.field("time", "lon")}).to_zarr(path, group="run", **more)
        return read(path)

    def start(self):
        """The command, up to its operations."""
        parts = [self.write(f"in{nth}.zarr", 2 * nth + 1) for nth in range(self.pick([1, 1, 2, 3]))]
        # xarray gives each group its parent's coordinates, so one dataset stands for both.
        same = {"data_vars": "minimal", "coords": "minimal", "compat": "equals", "join": "exact"}
        self.expected = xarray.concat(parts, "time", **same)
        if len(parts) == 1:
            return "convert in0.zarr out.zarr"
        inputs = " ".join(f"in{nth}.zarr" for nth in range(len(parts)))
        return f"concatenate {inputs} --output out.zarr --axis time"

    def step(self):
        data = self.expected
        dims = [dim for dim in self.sizes if dim in data.dims]
        if dims:
            steps = [
                self.flip,
                self.slice,
                self.take,
                self.roll,
                self.sort,
                self.select,
                self.select,
            ]
            steps += [self.wrap, self.permute, self.convert, self.repeat, self.pad]
            dim = self.pick(dims)
            if outcome := self.pick(steps)(data, dim, data.sizes[dim]):
                self.options.append(outcome[0])
                self.expected = outcome[1]

    def flip(self, data, dim, size):
        axis = data.temp.dims.index(dim) if dim in data.temp.dims else None
        # Later rules are for every array again.
        by_number = f"--each temp --flip {axis} --each '*' --roll {dim}=0"
        is_by_number = axis is not None and self.between(0, 1)
        return by_number if is_by_number else f"--flip {dim}", data.isel(
            {dim: slice(None, None, -1)}
        )

    def slice(self, data, dim, size):
        first, step = self.between(0, size - 1), self.pick([1, 1, 2, -1, None])
        if step is None:
            return f"--slice {dim}={first}", data.isel({dim: first})
        return f"--slice {dim}={first}::{step}", data.isel({dim: slice(first, None, step)})

    def take(self, data, dim, size):
        indices = self.rng.permutation(size)[: self.between(1, size)]
        return f"--take {dim}={','.join(map(str, indices))}", data.isel({dim: indices})

    def roll(self, data, dim, size):
        shift = self.between(-size, size)
        return f"--roll {dim}={shift}", data.roll({dim: shift}, roll_coords=True)

    def repeat(self, data, dim, size):
        name, repeat = self.pick([("tile", np.tile), ("stretch", np.repeat)])
        return f"--{name} {dim}=2", data.isel({dim: repeat(np.arange(size), 2)})

    def pad(self, data, dim, size):
        widths, mode = (self.between(0, 2), self.between(0, 2)), self.pick(["edge", "wrap"])
        indices = np.pad(np.arange(size), widths, mode)
        return f"--pad {dim}={widths[0]}:{widths[1]} --pad-mode {mode}", data.isel({dim: indices})

    def sort(self, data, dim, size):
        return f"--sort {dim}", data.isel({dim: np.argsort(data[dim].values, kind="stable")})

    def select(self, data, dim, size):
        labels = data[dim].values
        ends = [labels[self.between(0, size - 1)] for _ in range(2)]
        ends = sorted(ends) if dim == "lon" else ends
        texts = [it.isoformat() if dim == "time" else str(it) for it in ends]
        if dim == "site" or self.between(0, 2) == 0:
            indices = np.concatenate([np.flatnonzero(labels == it) for it in ends])
            return f"--select '{dim}={','.join(texts)}'", data.isel({dim: indices})
        is_within = (labels >= min(ends)) & (labels <= max(ends))
        return f"--select {dim}={':'.join(texts)}", data.isel({dim: is_within})

    def wrap(self, data, dim, size):
        if "lon" in data.dims:
            start = self.pick([-180, 0, 100])
            moved = data.lon - 360 * np.floor((data.lon - start) / 360)
            data = data.assign_coords(lon=("lon", moved.values, data.lon.attrs))
            return f"--wrap lon={start}", self.sort(data, "lon", 0)[1]

    def permute(self, data, dim, size):
        order = [str(it) for it in self.rng.permutation(list(data.dims))]
        return f"--permute {','.join(order)}", data.transpose(*order)

    def convert(self, data, dim, size):
        return self.pick(
            ["--unpack", "--astype float32", "--astype float64", "--astype int32"]
        ), data

    def storage(self):
        sizes = ",".join(
            f"{dim}={self.pick([-1, 1, 2])}" for dim in self.sizes if self.between(0, 1)
        )
        choices = [f"--chunks {sizes}" * bool(sizes), f"--zarr-version {5 - self.version}"]
        return [
            it for it in [*choices, "--memory 1M", "--compress gzip"] if self.between(0, 2) == 0
        ]


def read(path):
    more = {"chunks": None, "consolidated": False, "decode_times": CODER}
    root, run = xarray.open_zarr(path, **more), xarray.open_zarr(path, group="run", **more)
    return root.assign(wind=run.wind.variable.copy()).load()


@pytest.mark.parametrize("seed", range(CASES))
def test_a_chain_agrees_with_xarray(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    case = Case(seed)
    command = case.start()
    for _ in range(case.between(0, 5)):
        case.step()
    command = " ".join([command, *case.options, *case.storage()])
    print(command)
    restride(command)
    found = read("out.zarr")
    # A coordinate of the parent that is down to one value is no part of the child's own group.
    found.wind.attrs.pop("coordinates", None)
    assert_allclose(found, case.expected, rtol=0, atol=0)
    assert_identical(found, case.expected)
