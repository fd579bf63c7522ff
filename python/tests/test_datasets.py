"""Names, coordinates, packing and gaps in `convert`, with no library but NumPy."""

import datetime
import json
import os
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
from arrays import assert_same

import restride

DIMS = ("time", "lat", "lon")
LAT, LON = np.linspace(75, -75, 6, dtype="f4"), np.arange(0, 360, 45)
HEAT = np.arange(4 * 6 * 8, dtype="f4").reshape(4, 6, 8)
STORED = np.where(HEAT % 7 == 3, -32767, HEAT).astype("i2")
RAIN = np.where(STORED < 0, np.nan, STORED * 0.5 + 10)


def write_store(path, days=(0, 31, 59, 60), epoch="2023-01-01", repeats=1):
    """A Zarr 2 group as xarray writes one, with a chunk for each step of time."""
    packing = {"scale_factor": 0.5, "add_offset": 10.0, "units": "mm"}
    heat, stored = (np.tile(it, (1, 1, repeats)) for it in (HEAT, STORED))
    arrays = {
        "heat": (heat, DIMS, None, {}),
        "rain": (stored, DIMS, -32767, packing),
        "time": (np.array(days), ["time"], None, {"units": f"days since {epoch}"}),
        "lat": (LAT, ["lat"], None, {}),
        "lon": (np.arange(8 * repeats) * (45 / repeats), ["lon"], None, {"units": "degrees_east"}),
    }
    os.mkdir(path)
    Path(path, ".zgroup").write_text('{"zarr_format": 2}')
    for name, (array, dims, fill, attributes) in arrays.items():
        folder, parts = Path(path, name), array if array.ndim > 1 else array[None]
        folder.mkdir()
        metadata = {"zarr_format": 2, "order": "C", "compressor": None, "filters": None}
        metadata |= {"shape": array.shape, "dtype": array.dtype.str, "fill_value": fill}
        metadata["chunks"] = (1, *array.shape[1:]) if array.ndim > 1 else array.shape
        (folder / ".zarray").write_text(json.dumps(metadata))
        (folder / ".zattrs").write_text(json.dumps({"_ARRAY_DIMENSIONS": dims, **attributes}))
        for number, part in enumerate(parts):
            part.tofile(folder / (str(number) + ".0" * (array.ndim - 1)))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_store("in.zarr")


def values(store, array=None):
    restride.convert(store, "values.npy", array=array, overwrite=True)
    return np.load("values.npy")


def described(store):
    return {array["name"]: array for array in restride.info(store)}


@pytest.mark.parametrize(
    ("operation", "heat", "lat"),
    [
        (("flip", "lat"), HEAT[:, ::-1], LAT[::-1]),
        (("flip", ("lat", -1)), HEAT[:, ::-1, ::-1], LAT[::-1]),
        (("permute", ("lat", "lon", "time")), HEAT.transpose(1, 2, 0), LAT),
        (("permute", (..., "time")), HEAT.transpose(1, 2, 0), LAT),
        (("slice", {"time": 1, "lat": slice(0, 4, 2)}), HEAT[1, :4:2], LAT[:4:2]),
        (("roll", {"lat": 2}), np.roll(HEAT, 2, 1), np.roll(LAT, 2)),
        (("roll", 2, "lat"), np.roll(HEAT, 2, 1), np.roll(LAT, 2)),
        (("roll", (1, 2), ("lon", 1)), np.roll(HEAT, (1, 2), (2, 1)), np.roll(LAT, 2)),
        (("take", [3, 1], "lat"), HEAT[:, [3, 1]], LAT[[3, 1]]),
        (("pad", {"lat": (1, 0)}), np.pad(HEAT, [(0, 0), (1, 0), (0, 0)]), np.r_[105, LAT]),
        (("take", [9], "lat", {"mode": "clip"}), HEAT[:, 5:], LAT[5:]),
        (("repeat", 2, "lat"), HEAT.repeat(2, 1), LAT.repeat(2)),
        (("crop", "lat", 1, 3), HEAT[:, 1:4], LAT[1:4]),
        (("subsample", 1, 2), HEAT[:, ::2], LAT[::2]),
        (("tile", {"lat": 2}), np.tile(HEAT, (2, 1)), np.tile(LAT, 2)),
        (("stretch", {"lon": 2}), HEAT.repeat(2, 2), LAT),
        (("rebin", {"lat": 3}), HEAT[:, ::2], LAT[::2]),
        (("sort", "lat"), HEAT[:, ::-1], LAT[::-1]),
        (("wrap", {"lon": -180}), np.roll(HEAT, 4, 2), LAT),
        (("select", {"lat": slice(0, 50)}), HEAT[:, 1:3], LAT[1:3]),
        (("select", {"lat": np.array([15, 75]), "lon": np.int8(45)}), HEAT[:, [2, 0], 1], [15, 75]),
        (("select", {"time": "2023-03"}), HEAT[2:], LAT),
        (("select", {"time": np.datetime64("2023-03")}), HEAT[2], LAT),
        (("select", {"time": slice(None, datetime.datetime(2023, 3, 1))}), HEAT[:3], LAT),
        (("select", {"time": [datetime.date(2023, 2, 1)]}), HEAT[1:2], LAT),
    ],
    ids=lambda it: repr(it) if isinstance(it, tuple) else "",
)
def test_a_name_stands_for_an_axis_and_coordinates_follow(operation, heat, lat):
    shapes = restride.convert("in.zarr", "out.zarr", operation)
    assert shapes["heat"] == shapes["rain"] == heat.shape
    assert_same(values("out.zarr", "heat"), heat)
    assert values("out.zarr", "lat").tolist() == list(lat)


def test_joins_factors_and_chunks_go_by_name():
    write_store("next.zarr", days=(0, 1, 2, 3), epoch="2023-04-01")
    options = {"chunks": {"time": -1, "lat": 2}, "shards": {"lat": 4}}
    restride.convert(["in.zarr", "next.zarr"], "out.zarr", ("concatenate", "time"), **options)
    assert values("out.zarr", "time").tolist() == [0, 31, 59, 60, 90, 91, 92, 93]
    heat = described("out.zarr")["heat"]
    assert (heat["chunks"], heat["shards"]) == ((8, 2, 8), (8, 4, 8))

    restride.convert(["in.zarr", "in.zarr"], "all.zarr", ("stack", "member"))
    assert described("all.zarr")["heat"]["dims"] == ("member", *DIMS)

    scaling = ("astype", "f4", {"scale": [1, 2, 3, 4], "axis": "time"})
    restride.convert("in.zarr", "out.npy", scaling, array="heat")
    assert np.array_equal(np.load("out.npy"), HEAT * np.reshape([1, 2, 3, 4], (4, 1, 1)))


@pytest.mark.parametrize("unpack", ["unpack", ("unpack",)])
def test_unpack_gives_the_values(unpack):
    restride.convert("in.zarr", "out.zarr", unpack)
    assert described("out.zarr")["rain"]["scale_factor"] is None
    assert np.array_equal(values("out.zarr", "rain"), RAIN, equal_nan=True)


def test_arrays_are_chosen_and_named():
    shapes = restride.convert("in.zarr", "a.zarr", keep="rain", rename={"rain": "pr", "lat": "y"})
    assert shapes == {"pr": (4, 6, 8), "y": (6,), "lon": (8,), "time": (4,)}
    assert described("a.zarr")["pr"]["dims"] == ("time", "y", "lon")
    assert list(restride.convert("in.zarr", "b.zarr", drop=["rain", "l*"])) == ["heat", "time"]


def test_each_among_the_operations_starts_a_rule():
    np.savez("in.npz", a=HEAT, b=HEAT, c=HEAT)
    rules = ("each", "a"), ("flip", 0), ("each", ["a", "b"]), ("astype", "f2")
    assert restride.convert("in.npz", "out.npz", *rules) == {"a": HEAT.shape, "b": HEAT.shape}
    for name, expected in {"a": HEAT[::-1].astype("f2"), "b": HEAT.astype("f2"), "c": HEAT}.items():
        assert_same(np.load("out.npz")[name], expected)


def test_info_and_show_know_names():
    arrays = described("in.zarr")
    keys = "dims", "units", "scale_factor", "add_offset", "gap_markers", "range"
    assert [arrays["rain"][key] for key in keys] == [DIMS, "mm", 0.5, 10, ["-32767"], None]
    assert arrays["time"]["range"] == ("2023-01-01", "2023-03-02")
    key = {"time": 0, "lat": 0, "lon": slice(2, 4)}
    assert restride.show("in.zarr", key, array="rain") == "[11.0  nan]"

    np.save("plain.npy", HEAT)
    assert restride.info("plain.npy")[0]["dims"] is None
    assert restride.show("plain.npy", key, dims=DIMS) == "[2.0 3.0]"
    restride.convert("plain.npy", "out.zarr", ("permute", ("lon", ...)), dims=DIMS)
    assert restride.info("out.zarr")[0]["dims"] == ("lon", "time", "lat")


@pytest.mark.parametrize(
    ("operation", "options", "error", "cause"),
    [
        (("flip", "height"), {}, ValueError, "`height`.*`lat`"),
        (("select", {"lon": slice(-60, 60)}), {}, ValueError, r"""\("wrap", {'lon': -60}\)"""),
        (("select", {"lat": slice(0, 50, 2)}), {}, ValueError, "no step"),
        (("select", {"lat": None}), {}, TypeError, "not NoneType"),
        (("select", "lat"), {}, TypeError, "write a dict"),
        (("select",), {}, TypeError, "select takes values"),
        (("unpack", 1), {}, TypeError, "takes no argument"),
        (("roll", {"lat": 1}, 0), {}, TypeError, "takes no axis"),
        (("roll", (1, 2, 3), ("lat", "lon")), {}, ValueError, "3 shifts do not fit 2 axes"),
        (("pad", {"time": 1}), {}, ValueError, "uneven.*drop='time'"),
        (("astype", "f4", {"scale": 2}), {"keep": "rain"}, ValueError, r'\("unpack",\)'),
        (("each", []), {}, ValueError, "empty"),
        (("stack", "time"), {}, ValueError, r'\("concatenate", axis\)'),
        (("flip", 0), {"dims": "x"}, ValueError, "names already.*rename="),
        (("flip", 0), {"keep": []}, ValueError, "keep lists no array"),
        (("flip", 0), {"keep": "*", "array": "heat"}, ValueError, "keep=.*array="),
    ],
)
def test_a_refusal_speaks_python(operation, options, error, cause):
    with pytest.raises(error, match=cause):
        restride.convert("in.zarr", "out.zarr", operation, **options)
    assert os.listdir() == ["in.zarr"]


@pytest.mark.parametrize(
    ("dtype", "constant"),
    [
        ("M8[s]", np.datetime64("2020", "ns")),
        ("M8[s]", np.datetime64("2020")),
        ("M8[M]", np.datetime64("2020-03-01")),
        ("M8[ms]", datetime.datetime(2020, 3, 1, 6, 30, 0, 5000)),
        ("M8[D]", np.datetime64("NaT", "s")),
        ("m8[ms]", np.timedelta64(5, "s")),
        ("m8[s]", np.timedelta64(5, "m")),
        ("m8[M]", np.timedelta64(2, "Y")),
        ("m8[s]", datetime.timedelta(days=1)),
    ],
)
def test_a_border_of_times_takes_the_arrays_unit(dtype, constant):
    restride.convert(np.zeros(1, dtype), "out.npy", ("pad", 1, "constant", constant))
    border = np.array(constant).astype(dtype)
    assert_same(np.load("out.npy"), np.array([border, np.zeros((), dtype), border]))


def test_a_model_is_not_narrowed_to_infinity_in_its_only_copy():
    np.savez("model.npz", weight=np.float32([1, 1e5]), bias=np.float32([2]))
    with pytest.raises(TypeError, match='too large.*"saturate": True'):
        restride.convert("model.npz", "model.npz", ("astype", "float16"))
    assert_same(np.load("model.npz")["weight"], np.float32([1, 1e5]))
    restride.convert("model.npz", "model.npz", ("astype", "float16", {"saturate": True}))
    assert_same(np.load("model.npz")["weight"], np.float16([1, 65504]))


@pytest.mark.parametrize("fill_value", [None, 9, 7])
@pytest.mark.parametrize("dtype", ["f4", "i1", "u1", ">i4"])
def test_a_mask_becomes_gaps_and_a_mask_again(dtype, fill_value):
    # The values take NumPy's usual fill value for bytes, and an end of the type.
    least = 0 if dtype == "f4" else np.iinfo(dtype).min
    x = np.ma.array([63, 1, least, 7], dtype, mask=[0, 1, 0, 0], fill_value=fill_value)
    restride.convert(x, "out.zarr", ("flip", 0))
    restride.convert("out.zarr", "out.npy", "unpack")
    assert np.array_equal(np.load("out.npy"), [7, least, np.nan, 63], equal_nan=True)
    target = np.ma.masked_all(4, dtype)
    restride.convert("out.zarr", target)
    assert target.tolist() == [7, least, None, 63]


def test_a_mask_that_the_target_cannot_show_is_refused():
    x, target = np.ma.array([1, 2, 3], "i2", mask=[0, 0, 1]), np.zeros(3, "i2")
    with pytest.raises(TypeError, match=r"masked items.*unpack.*unscaled=True"):
        restride.convert(x, "out.npy")
    with pytest.raises(ValueError, match="no _FillValue"):
        restride.convert(x, target)
    with pytest.raises(TypeError, match="masked items.*bool"):
        restride.convert(x > 1, "out.zarr")
    assert os.listdir() == ["in.zarr"] and not target.any()
    restride.convert(x, "out.npy", ("slice", np.s_[:2]))
    assert_same(np.load("out.npy"), x.data[:2])
    restride.convert(x, "out.npy", unscaled=True)
    assert_same(np.load("out.npy"), x.data)
    restride.convert(x, "out.npy", ("astype", "f4"))
    assert_same(np.load("out.npy"), np.float32([1, 2, np.nan]))


def files(store):
    return {it.relative_to(store): it.read_bytes() for it in Path(store).rglob("*") if it.is_file()}


MONTHS = ["big.zarr", "next.zarr"]
TO_SERIES = {"chunks": {"time": -1, "lon": 500}, "memory": "8M"}


@pytest.mark.parametrize(
    ("source", "operations", "options"),
    [
        ("big.zarr", [], TO_SERIES),
        ("big.zarr", [("permute", (..., "time"))], {"zarr_version": 3, "shards": {"lon": -1}}),
        ("big.zarr", [("wrap", {"lon": -180}), ("select", {"lat": slice(0, 50)})], TO_SERIES),
        ("big.zarr", [("select", {"time": np.datetime64("2023-02-01")}), "unpack"], {}),
        ("big.zarr", ["unpack", ("astype", "u1", {"saturate": True})], TO_SERIES),
        ("big.zarr", [("each", "heat"), ("astype", "u1"), ("each", "rain"), "unpack"], {}),
        ("big.zarr", [("sort", "lat")], {"keep": "rain", "rename": {"rain": "pr", "lat": "y"}}),
        ("big.zarr", [("pad", {"time": 1})], {"drop": ["time", "heat"]}),
        ("big.zarr", [("select", {"lat": 45})], {"array": "rain"}),
        (MONTHS, [("concatenate", "time"), ("sort", "lat")], TO_SERIES),
        (MONTHS, [("concatenate", "time")], {"array": "rain"}),
        (["big.zarr"] * 2, [("stack", "member")], {}),
        ("plain.npy", [("flip", "lat")], {"dims": DIMS, "chunks": {"lat": 2}}),
        ("two.safetensors", [("flip", "lat")], {"dims": DIMS, "rename": {"h*": "H*"}}),
        ("two.safetensors", [("astype", "f2")], {"keep": "heat"}),
        ("two.safetensors", [("astype", "f2")], {"rename": {"h*": "H*"}, "drop": "lat"}),
    ],
)
def test_an_executor_writes_the_same_store(source, operations, options):
    write_store("big.zarr", repeats=500)
    write_store("next.zarr", days=(0, 1, 2, 3), epoch="2023-04-01", repeats=500)
    np.save("plain.npy", HEAT)
    np.savez("two.npz", heat=HEAT, count=STORED, lat=LAT)
    restride.convert("two.npz", "two.safetensors")
    expected = restride.convert(source, "alone.zarr", *operations, **options)
    with ThreadPoolExecutor(2) as executor:
        shapes = restride.convert(source, "shared.zarr", *operations, **options, executor=executor)
    assert shapes == expected and files("shared.zarr") == files("alone.zarr")


def test_processes_add_a_month_onto_the_store_itself():
    write_store("next.zarr", days=(0, 1, 2, 3), epoch="2023-04-01")
    restride.convert("next.zarr", "month.zarr", chunks={"lat": 2})
    shutil.copytree("in.zarr", "alone.zarr")
    join = ("concatenate", "time")
    restride.convert(["alone.zarr", "month.zarr"], "alone.zarr", join, overwrite=True)
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        options = {"overwrite": True, "executor": executor}
        restride.convert(["in.zarr", "month.zarr"], "in.zarr", join, **options)
    assert files("in.zarr") == files("alone.zarr")
    assert np.array_equal(values("in.zarr", "rain"), np.r_[RAIN, RAIN], equal_nan=True)


def test_a_scan_is_turned():
    items = np.arange(24, dtype="i2").reshape(2, 3, 4)
    restride.convert(items, "scan.nii", dims=["x", "y", "z"], spacing={"z": "2mm"})
    restride.convert("scan.nii", "out.npy", ("orient", "SAL"))
    assert np.array_equal(np.load("out.npy"), items[::-1].T)


def test_info_gives_the_grid_of_a_scan_and_of_a_level(tmp_path: Path) -> None:
    volume, scan, image = np.zeros((2, 3, 4), "u1"), tmp_path / "a.nii", tmp_path / "a.ome.zarr"
    spacing: dict[str, float | str] = {"z": "3mm", "y": "2mm", "x": "1mm"}
    expected = {"x": (1, "millimeter"), "y": (2, "millimeter"), "z": (3, "millimeter")}
    for target in scan, image:
        restride.convert(volume, target, dims=("z", "y", "x"), spacing=spacing)
        assert restride.info(target)[0]["spacing"] == expected
    assert [restride.info(it)[0]["orientation"] for it in (scan, image)] == ["RAS", None]
    first = restride.info(image, array="0")[0]["coords"][0]
    assert first == {"name": "z", "range": ("0", "3"), "units": "millimeter"}
