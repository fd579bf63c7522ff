"""What becomes of dimensions, coordinates, packing and positions when lazy arrays are written."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from arrays import assert_same
from test_datasets import DIMS, HEAT, LAT, RAIN, STORED, write_store

import restride
from restride import Lazy

SAMPLES = Path(__file__).parents[2] / "samples"


@pytest.fixture
def maps(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_store("in.zarr")
    Path("in.zarr/.zattrs").write_text('{"title": "maps"}')
    return restride.open("in.zarr")


def written(source, *operations, target="out.zarr", **keywords):
    """The values and the description of each array, once `source` is written."""
    restride.convert(source, target, *operations, overwrite=True, **keywords)
    values = {name: np.asarray(z) for name, z in restride.open(target).items()}
    return values, {it["name"]: it for it in restride.info(target)}


def attributes(node):
    if os.path.exists(f"{node}/.zattrs"):
        return json.loads(Path(node, ".zattrs").read_text())
    return json.loads(Path(node, "zarr.json").read_text())["attributes"]


class Labelled:
    """The least that an array needs to bring its own meaning."""

    def __init__(self, items, dims, **attrs):
        self.items, self.dims, self.attrs = items, dims, attrs
        self.shape, self.dtype = items.shape, items.dtype

    def __getitem__(self, key):
        return self.items[key]


def test_a_packed_array_is_its_values(maps):
    rain = maps["rain"]
    assert rain.dtype == "f8"
    assert_same(restride.copy(rain[1]), RAIN[1])
    assert_same(restride.pad(rain, 1, constant_values=0.25), np.pad(RAIN, 1, constant_values=0.25))
    assert_same(restride.astype(rain[0, 0, :3], "i2"), RAIN[0, 0, :3].astype("i2"))
    assert_same(restride.stack([rain, maps["heat"]]), np.stack([RAIN, HEAT]))
    with pytest.raises(TypeError, match="a gap or a NaN"):
        restride.astype(rain, "i2")
    assert_same(np.asarray(restride.open("in.zarr", unscaled=True)["rain"]), STORED)


def test_packing_stays_while_items_only_move(maps):
    moved = Lazy.concatenate([maps["rain"][2:], maps["rain"][:2]]).permute(2, 1, 0)
    values, about = written({"moved": moved, "wide": moved.astype("f4", scale=2)})
    assert (about["moved"]["dtype"], about["moved"]["scale_factor"]) == ("int16", 0.5)
    assert (about["wide"]["dtype"], about["wide"]["scale_factor"]) == ("float32", None)
    assert (about["moved"]["dims"], about["moved"]["units"]) == (DIMS[::-1], "mm")
    assert_same(values["moved"], np.roll(RAIN, 2, 0).T)
    assert_same(values["wide"], 2 * np.roll(RAIN, 2, 0).T.astype("f4"))
    values, _ = written({"rain": restride.open("in.zarr", unscaled=True)["rain"][0]})
    assert_same(values["rain"], RAIN[0])


def test_arrays_that_share_a_dimension_must_change_alike(maps):
    maps["heat"] = maps["heat"].flip(1)
    with pytest.raises(ValueError, match="share the dimension `lat`"):
        written(maps)
    maps["rain"] = maps["rain"][:, ::-1]
    with pytest.raises(ValueError, match="`lat` and `heat` share the dimension `lat`"):
        written(maps)
    assert not os.path.exists("out.zarr")
    # A target that has no dimensions claims nothing.
    assert_same(written(maps, target="out.npz")[0]["lat"], LAT)
    with pytest.raises(ValueError, match="`lat`"):
        written(maps, ("select", {"lat": slice(0, 90)}), target="out.npz")
    maps["lat"] = maps["lat"].take([5, 4, 3, 2, 1, 0])
    values, about = written(maps, ("select", {"lat": slice(0, 90)}))
    assert_same(values["lat"], LAT[2::-1])
    assert_same(values["rain"], RAIN[:, 2::-1])
    assert about["heat"]["dims"] == DIMS
    assert attributes("out.zarr") == {"title": "maps"}


def test_they_must_even_with_no_coordinate(maps):
    with pytest.raises(ValueError, match="share the dimension `lon`"):
        written({"heat": maps["heat"].roll(1, 2), "rain": maps["rain"]})
    restride.convert(maps, "bare.zarr", drop=DIMS)
    bare = restride.open("bare.zarr")
    with pytest.raises(ValueError, match="share the dimension `lon`"):
        written({"heat": bare["heat"].roll(1, 2), "rain": bare["rain"]})
    written({"heat": bare["heat"].flip(2).flip(2), "rain": bare["rain"]})


def test_a_single_index_keeps_its_label_only_where_that_is_true(maps):
    heat, time = maps["heat"], maps["time"]
    for label, expected in (time[1], "time"), (time[2], None), (time, None):
        _, about = written({"heat": heat[1], "time": label})
        assert about["heat"]["dims"] == DIMS[1:]
        assert attributes("out.zarr/heat").get("coordinates") == expected


def test_a_coordinate_cannot_follow_a_reshape(maps):
    maps["heat"] = maps["heat"].reshape(4, -1)
    with pytest.raises(ValueError, match="cannot follow `heat`"):
        written(maps)
    del maps["lat"], maps["lon"]
    assert written(maps)[1]["heat"]["dims"] == ("time", None)


def test_a_renamed_coordinate_takes_its_dimension_along(maps):
    maps["latitude"] = maps.pop("lat")
    assert written(maps)[1]["heat"]["dims"] == ("time", "latitude", "lon")
    assert written({"t": maps["time"], "h": maps["heat"]})[1]["h"]["dims"] == ("t", "lat", "lon")


def test_what_replaces_an_array_brings_its_own_meaning(maps):
    maps["rain"] = np.zeros(HEAT.shape)
    with pytest.raises(ValueError, match="`rain` had dimensions or attributes"):
        written(maps)
    maps["rain"], maps["lat"] = Labelled(HEAT, DIMS, units="cm"), LAT + 1
    values, about = written(maps)
    assert (about["rain"]["units"], about["rain"]["scale_factor"]) == ("cm", None)
    assert (about["lat"]["dims"], about["rain"]["dims"]) == (("lat",), DIMS)
    assert_same(values["lat"], LAT + 1)
    maps["lat"] = LAT[:3]
    with pytest.raises(ValueError, match="share the dimension `lat`"):
        written(maps)


def test_joins_across_files(maps):
    write_store("next.zarr", days=(0, 1, 2, 3), epoch="2023-04-01")
    later = restride.open("next.zarr")
    joined = {name: Lazy.concatenate([maps[name], later[name]]) for name in ("rain", "time")}
    values, about = written({**joined, "lat": later["lat"]})
    assert about["time"]["range"] == ("2023-01-01", "2023-04-04")
    assert_same(values["rain"], np.concatenate([RAIN, RAIN]))
    with pytest.raises(ValueError, match="share the dimension `time`"):
        written({**joined, "heat": Lazy.concatenate([later["heat"], maps["heat"]])})
    with pytest.raises(ValueError, match="other places along `lat`"):
        written(Lazy.concatenate([maps["heat"], later["heat"].flip(1)]))
    with pytest.raises(ValueError, match="its units are"):
        written(Lazy.stack([maps["heat"], maps["rain"]]))
    unlike = [maps["heat"], later["heat"].flip(1)]
    with pytest.raises(ValueError, match="`lat`: its values differ"):
        written(unlike, ("concatenate", 0))
    assert written(unlike, ("concatenate", 0), drop="lat")[1][None]["shape"] == (8, 6, 8)
    assert written([maps, later], ("concatenate", "time"))[1]["time"]["range"][1] == "2023-04-04"


def test_a_scan_keeps_its_position(maps):
    restride.convert(HEAT, "scan.nii", dims=("x", "y", "z"), spacing={"x": 2, "y": 3, "z": 4})
    scan = restride.open("scan.nii")
    restride.convert("scan.nii", "expected.nii", ("slice", np.s_[::-1, 2:]))
    scan["image"] = part = scan["image"][::-1, 2:]
    for source in scan, Lazy.concatenate([part[:, :1], part[:, 1:]], 1):
        restride.convert(source, "out.nii")
        assert Path("out.nii").read_bytes() == Path("expected.nii").read_bytes()
    with pytest.raises(ValueError, match="evenly"):
        restride.convert(Lazy.concatenate([part[:, :1], part[:, 2:]], 1), "out.nii")


def test_an_image_keeps_its_grid(maps):
    cut = np.s_[..., 4:, ::2]
    restride.convert(SAMPLES / "cells.ome.tif", "cells.ome.zarr", pyramid=True, chunks=4)
    restride.convert("cells.ome.zarr", "expected.ome.zarr", ("slice", cut), keep="0")
    image = restride.open("cells.ome.zarr")
    image["0"] = image["0"][cut]
    with pytest.raises(ValueError, match="coarser level"):
        restride.convert(image, "out.ome.zarr")
    for level in list(image)[1:]:
        del image[level]
    restride.convert(image, "out.ome.zarr")
    assert attributes("out.ome.zarr") == attributes("expected.ome.zarr")
    restride.convert(image["0"], "alone.ome.zarr")
    restride.convert("cells.ome.zarr", "level.ome.zarr", ("slice", cut), array="0")
    assert attributes("alone.ome.zarr") == attributes("level.ome.zarr")


def test_the_axes_of_a_dict_can_be_given_names(maps):
    np.save("heat", HEAT)
    heat = restride.open("heat.npy")["arr_0"].flip(1)
    values, about = written({"heat": heat, "lat": LAT[::-1]}, ("flip", "lat"), dims=DIMS)
    assert (about["heat"]["dims"], about["lat"]["dims"]) == (DIMS, ("lat",))
    assert_same(values["heat"], HEAT)
    assert written(heat[0], dims=DIMS[1:])[1][None]["dims"] == DIMS[1:]
    with pytest.raises(ValueError, match="names already"):
        written(maps, dims=DIMS)


def test_an_images_grid_is_that_of_the_coordinates_in_the_mapping(maps):
    restride.convert({"v": HEAT[0], "x": np.arange(8.0)}, "plane.zarr", dims=("y", "x"))
    plane = restride.open("plane.zarr")
    v, x = plane["v"][:, 2::2], plane["x"][2::2]
    for arrays, step, origin in (
        ({"v": v, "x": x}, 2, 2),
        ({"v": v[:, 1:2], "x": x[1:2]}, 2, 4),
        ({"v": v, "x": np.array([10.0, 15, 20])}, 5, 10),
    ):
        restride.convert(arrays, "out.ome.zarr", overwrite=True)
        (level,) = attributes("out.ome.zarr")["ome"]["multiscales"][0]["datasets"]
        scale, shift = level["coordinateTransformations"]
        assert (scale["scale"][1], shift["translation"][1]) == (step, origin)
    # A spacing is that of the array as it is given.
    restride.convert(v[..., None], "out.nii", dims=("x", "y", "z"), spacing={"y": 3})
    assert np.fromfile("out.nii", "<f4", 3, offset=80).tolist() == [1, 3, 1]


def test_zeros_are_no_border_for_a_coordinate(maps):
    with pytest.raises(ValueError, match="false dates or coordinates"):
        written({"lat": maps["lat"].pad((1, 0))})
    values, _ = written({"lat": maps["lat"].pad((1, 0), constant_values=90)})
    assert values["lat"].tolist() == [90, *LAT]
