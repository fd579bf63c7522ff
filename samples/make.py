"""Writes the sample files beside this script, with the libraries of benches/files."""

import json
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import safetensors.numpy
import tifffile


def image() -> np.ndarray:
    """48 x 64 RGB pixels: red rises to the right, green downwards, and a disc is blue."""
    y, x = np.mgrid[:48, :64]
    disc = (y - 16) ** 2 + (x - 20) ** 2 < 10**2
    return np.stack([4 * x, 5 * y, 255 * disc], axis=-1).astype(np.uint8)


def frames() -> np.ndarray:
    """12 frames of 24 x 32 pixels, in which a spot crosses row 12 from left to right."""
    t, y, x = np.mgrid[:12, :24, :32]
    spot = np.maximum(0, 900 - 10 * ((y - 12) ** 2 + (x - 4 - 2 * t) ** 2))
    return (100 + spot).astype("<u2")


def write_weather(path: Path, kind: str) -> None:
    """Four days on a grid of 3 x 5. `temp` is packed, counts its own items, and has one gap."""
    with netCDF4.Dataset(path, "w", format=kind) as file:
        file.title = "Four days of weather"
        coordinates = {
            "time": ("i4", "days since 2024-01-01", range(4)),
            "lat": ("f4", "degrees_north", [60, 50, 40]),
            "lon": ("f4", "degrees_east", range(0, 360, 72)),
        }
        for name, (dtype, units, values) in coordinates.items():
            file.createDimension(name, None if name == "time" else len(values))
            file.createVariable(name, dtype, name)[:] = values
            file[name].units = units
        temp = file.createVariable("temp", "i2", tuple(coordinates), "zlib", fill_value=-999)
        temp[:] = np.where(np.arange(60) == 7, -999, np.arange(60)).reshape(4, 3, 5)
        temp.setncatts({"units": "K", "scale_factor": np.float32(0.1), "add_offset": 273.0})
        # It has not been written for the last two days.
        file.createVariable("reports", "i1", "time")[:2] = [5, 6]
        file.createDimension("letters", 4)
        cities = file.createVariable("city", "S1", ("lat", "letters"))
        cities[:] = np.array([list(name) for name in ("Oslo", "Kyiv", "Baku")], "S1")


def write_run(path: Path, version: str, user_block: int) -> None:
    """`frames`, and in `stored` the numbers 0 to 299 as HDF5 may store them."""
    numbers = np.arange(300, dtype="<u2").reshape(20, 15)
    with h5py.File(path, "w", libver=version, userblock_size=user_block) as file:
        settings = {"chunks": (6, 24, 32), "shuffle": True, "compression": "gzip"}
        dataset = file.create_dataset("frames", data=frames(), **settings)
        dataset.attrs.update({f"gain {nth}": nth / 2 for nth in range(9)})
        file["time"] = np.arange(12) / 4
        file["time"].make_scale()
        dataset.dims[0].attach_scale(file["time"])
        dataset.dims[1].label, dataset.dims[2].label = "y", "x"
        file.create_dataset("notes", data=["dark", "", "größer"], dtype=h5py.string_dtype())
        file["events"] = np.array([(1, 0.5, b"on"), (9, 2.0, b"off")], "u1, >f4, S3")
        stored = file.create_group("stored")
        stored["contiguous"], stored["link"] = numbers, h5py.SoftLink("contiguous")
        compact, early = (h5py.h5p.create(h5py.h5p.DATASET_CREATE) for _ in range(2))
        compact.set_layout(h5py.h5d.COMPACT)
        early.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        for name, settings in {
            "compact": {"dcpl": compact},
            "single": {"chunks": (20, 15), "shuffle": True, "compression": "lzf"},
            "implicit": {"chunks": (8, 8), "dcpl": early},
            "fixed": {"chunks": (8, 8), "maxshape": (30, 30), "fletcher32": True},
            "extensible": {"chunks": (5, 2), "maxshape": (20, None)},
            "tree": {"chunks": (1, 3), "maxshape": (None, None)},
            "deflated": {"chunks": (8, 8), "maxshape": (None, None), "compression": "gzip"},
        }.items():
            stored.create_dataset(name, data=numbers, **settings)


def write_tiffs(folder: Path) -> None:
    """The items of each count up from 0. The map has a gap in place of item 7."""
    cells = np.arange(2 * 3 * 6 * 8, dtype="u2").reshape(2, 3, 6, 8)
    sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2.0}
    tifffile.imwrite(
        folder / "cells.ome.tif",
        cells,
        photometric="minisblack",
        compression="lzw",
        predictor=True,
        rowsperstrip=4,
        metadata={"axes": "CZYX", "Channel": {"Name": ["DAPI", "GFP"]}, **sizes},
    )
    tifffile.imwrite(
        folder / "stack.tif",
        cells,
        imagej=True,
        byteorder=">",
        truncate=True,
        resolution=(4, 2),
        metadata={"axes": "TCYX", "unit": "um", "finterval": 1.5, "Labels": list("rgbrgb")},
    )
    heights = np.arange(20 * 24, dtype="f4").reshape(20, 24)
    heights[0, 7] = -9999
    keys = [1, 1, 0, 3, 1024, 0, 1, 1, 3072, 0, 1, 32633, 3076, 0, 1, 9001]
    tifffile.imwrite(
        folder / "map.tif",
        heights,
        bigtiff=True,
        tile=(16, 16),
        compression="zstd",
        predictor=True,
        metadata=None,
        extratags=[
            (33550, "d", 3, (30, 30, 0)),
            (33922, "d", 6, (0, 0, 0, 500_000, 4_000_000, 0)),
            (34735, "H", len(keys), keys),
            (42113, "s", 0, "-9999"),
        ],
    )


def write_model(folder: Path) -> None:
    """A few of the tensors of a tiny GPT-2, in two shards."""
    first = {
        "h.0.attn.bias": (1, 1, 3, 3),
        "h.0.attn.c_attn.weight": (4, 12),
        "wte.weight": (10, 4),
    }
    second = {"h.1.attn.bias": (1, 1, 3, 3), "h.1.attn.c_attn.weight": (4, 12)}
    homes, size = {}, 0
    folder.mkdir(exist_ok=True)
    for nth, shapes in enumerate([first, second], 1):
        shard = f"model-{nth:05}-of-00002.safetensors"
        tensors = {k: np.arange(np.prod(v), dtype="f4").reshape(v) for k, v in shapes.items()}
        safetensors.numpy.save_file(tensors, folder / shard, {"format": "pt"})
        homes |= dict.fromkeys(tensors, shard)
        size += sum(tensor.nbytes for tensor in tensors.values())
    index = {"metadata": {"total_size": size}, "weight_map": homes}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index, indent=2) + "\n")
    (folder / "config.json").write_text('{"n_embd": 4, "n_layer": 2, "dtype": "float32"}\n')


if __name__ == "__main__":
    np.save(Path(__file__).with_name("image.npy"), image())
    np.save(Path(__file__).with_name("frames.npy"), frames())
    write_weather(Path(__file__).with_name("weather.nc"), "NETCDF4")
    write_weather(Path(__file__).with_name("weather_cdf1.nc"), "NETCDF3_CLASSIC")
    write_weather(Path(__file__).with_name("weather_cdf5.nc"), "NETCDF3_64BIT_DATA")
    write_run(Path(__file__).with_name("run.h5"), "latest", 0)
    write_run(Path(__file__).with_name("run_earliest.h5"), "earliest", 512)
    write_tiffs(Path(__file__).parent)
    write_model(Path(__file__).with_name("model"))
