"""xarray's labelled arrays."""

import numpy as np
import pytest
from arrays import assert_new

import restride

pytestmark = pytest.mark.dask


@pytest.fixture
def xarray():
    import xarray

    return xarray


@pytest.fixture
def field(xarray):
    coordinates = {"t": [10, 20], "area": (("y", "x"), np.arange(12).reshape(3, 4))}
    values = np.arange(24, dtype="i2").reshape(2, 3, 4)
    return xarray.DataArray(values, coordinates, ("t", "y", "x"), "rain", {"units": "mm"})


@pytest.fixture
def in_file(xarray, field):
    """The field as xarray has it after opening a file without Dask, and the reads so far."""
    reads = []

    class Stored(xarray.backends.BackendArray):
        shape, dtype = field.shape, field.dtype

        def __getitem__(self, key):
            reads.append(key)
            return field.values[key.tuple]

    return field.copy(data=xarray.core.indexing.LazilyIndexedArray(Stored())), reads


@pytest.mark.parametrize("names", [("x", "t", "y"), ["x", ...], (..., "t")])
def test_transpose_by_names(xarray, field, names):
    expected = field.transpose(*names)
    result = restride.transpose(field, names)
    xarray.testing.assert_identical(result, expected)
    assert_new(result.data, expected.data, field.data)
    lazy = restride.transpose(field.chunk(x=3), names)
    assert lazy.chunksizes["x"] == (3, 1)
    xarray.testing.assert_identical(lazy.compute(), expected)
    out = xarray.zeros_like(expected)
    assert restride.transpose(field, names, out=out) is out
    xarray.testing.assert_identical(out, expected)


def test_names_from_an_iterator_and_a_variable(xarray, field):
    for x in (field, field.variable):
        xarray.testing.assert_identical(restride.transpose(x, reversed(x.dims)), x.T)
        assert restride.transpose(x, iter(["x", ...])).dims == ("x", "t", "y")
        xarray.testing.assert_identical(restride.astype(x, "f4"), x.astype("f4"))


def test_astype(xarray, field):
    field.encoding["scale_factor"] = 0.1
    scale = xarray.DataArray(np.float32([2, 3]), {"t": [10, 20]})
    expected = field.copy(data=(field * scale + 1).data)
    for x in (field, field.chunk(t=1)):
        result = restride.astype(x, "f4", scale=scale, bias=1)
        assert (result.dtype, result.chunks, result.encoding) == ("f4", x.chunks, {})
        xarray.testing.assert_identical(result.compute(), expected)
    with pytest.raises(ValueError, match="align"):
        restride.astype(field, "f4", scale=scale[::-1])


def test_an_array_in_a_file_stays_there(xarray, field, in_file):
    x, reads = in_file
    results = restride.transpose(x, ("x", ...)), restride.astype(x, "f4")
    assert not reads
    xarray.testing.assert_identical(results[0].compute(), field.transpose("x", ...))
    xarray.testing.assert_identical(results[1].compute(), field.astype("f4"))


# Each call of ours, and what xarray does for it.
CALLS = {
    "copy": (restride.copy, lambda x: x),
    "reverse": (restride.transpose, lambda x: x.T),
    "numbers": (lambda x: restride.transpose(x, (2, "t", -2)), lambda x: x.transpose("x", ...)),
    "pattern": (lambda x: restride.rearrange(x, "... x -> x ..."), lambda x: x.transpose("x", ...)),
    "tile": (lambda x: restride.tile(x, {"t": 2}), lambda x: x[[0, 1, 0, 1]]),
    "stretch": (lambda x: restride.stretch(x, (2, 1, 1)), lambda x: x[[0, 0, 1, 1]]),
    "rebin": (lambda x: restride.rebin(x, {"x": 2}), lambda x: x[..., ::2]),
    "repeat": (lambda x: restride.repeat(x, [0, 2, 1], "y"), lambda x: x[:, [1, 1, 2]]),
    "roll": (
        lambda x: restride.roll(x, (1, -1), ("t", 2)),
        lambda x: x.roll(t=1, x=-1, roll_coords=True),
    ),
    "shifts": (lambda x: restride.roll(x, {"y": 1}), lambda x: x.roll(y=1, roll_coords=True)),
    "take": (lambda x: restride.take(x, [-1, 0], "x"), lambda x: x[..., [3, 0]]),
    "one": (lambda x: restride.take(x, 3, "t", mode="wrap"), lambda x: x[1]),
    "wrap": (lambda x: restride.pad(x, {"x": (1, 0)}, "wrap"), lambda x: x[..., [3, 0, 1, 2, 3]]),
    "halves": (lambda x: restride.concatenate([x[:, :1], x[:, 1:].T], "y"), lambda x: x),
    "stack": (lambda x: restride.stack(iter([x[0], x[1].T]), "t"), lambda x: x),
    "list": (
        lambda x: restride.copy([x[0], x[1]]).swap_dims(concat_dim="t"),
        lambda x: x,
    ),
    "lazy": (
        lambda x: restride.copy(restride.lazy(x).flip("t")[{"y": 1}][..., 1:].permute("x", "t")),
        lambda x: x[::-1, 1, 1:].T,
    ),
    "crops": (
        lambda x: restride.copy(restride.lazy(x).crop("x", 1, 3).subsample("y", 2).select("t", 1)),
        lambda x: x[1, ::2, 1:],
    ),
    "swap": (lambda x: restride.copy(restride.lazy(x).swap_indices("t", "x")), lambda x: x.T),
    "lazy join": (lambda x: restride.copy(restride.Lazy.concatenate([x[:1], x[1:]])), lambda x: x),
}


@pytest.mark.parametrize(("ours", "theirs"), CALLS.values(), ids=CALLS)
def test_coordinates_follow(xarray, field, ours, theirs):
    result = ours(field)
    xarray.testing.assert_identical(result, theirs(field))
    assert not np.may_share_memory(result.data, field.data)
    lazy = ours(field.chunk(x=3))
    assert lazy.chunks is not None
    xarray.testing.assert_identical(lazy.compute(), theirs(field))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: restride.roll(x, 1), "flattened"),
        (lambda x: restride.take(x, [[0]], "t"), "new axes"),
        (lambda x: restride.tile(x, (1, 1, 1, 1)), "new axes"),
        (lambda x: restride.lazy(x).reshape(-1), "x.data"),
        (lambda x: restride.rearrange(x, "t y x -> t (y x)"), "merge"),
        (lambda x: restride.rearrange(x, "x y t -> t y x"), "another place"),
        (lambda x: restride.pad(x, 1), r"drop_vars\('area'\)"),
        (lambda x: restride.concatenate([x, x.T]), "give its name"),
        (lambda x: restride.concatenate([x, x.rename(y="row")]), "dimensions"),
        (lambda x: restride.concatenate([x, x[::-1]], "x"), "differ in 't'"),
        (lambda x: restride.stack([x, x[:, ::-1]]), "differ in 'area'"),
        (lambda x: restride.stack([x, x.drop_vars("t")]), "only some"),
        (lambda x: restride.stack([x, x.data]), "only some"),
        (lambda x: restride.stack([x, x.assign_attrs(units="m")]), "units"),
        (lambda x: restride.concatenate([x, x.assign_attrs(scale_factor=2)]), "scale_factor"),
        (
            lambda x: restride.concatenate([x, x.assign_coords(t=x.t.assign_attrs(units="days"))]),
            "units",
        ),
        (lambda x: restride.roll(x, 1, "t", out=x), "align"),
        (lambda x: restride.astype(x.where(x > 0), "i2"), "fillna"),
        (lambda x: restride.astype(x.where(x > 0).chunk(), "i2").compute(), "fillna"),
        (restride.view, "labels"),
        (restride.transpose_in_place, "labels"),
    ],
)
def test_what_labels_cannot_follow_is_refused(field, call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call(field)


def test_a_constant_border_continues_even_coordinates(xarray):
    days = np.array(["2020-01-01", "2020-01-03"], "M8[s]")
    x = xarray.DataArray(np.ones((2, 3)), {"t": days, "lat": np.float32([0.3, 0.2, 0.1])})
    result = restride.pad(x, {"t": (1, 0), "lat": (0, 2)})
    assert result.t[0] == np.datetime64("2019-12-30")
    assert result.lat.values == pytest.approx([0.3, 0.2, 0.1, 0, -0.1], abs=1e-7)
    xarray.testing.assert_identical(result[1:, :3], x)
    with pytest.raises(ValueError, match="'lat' has no even step"):
        restride.pad(x.assign_coords(lat=[0, 1, 3]), 1)


@pytest.fixture
def packed(xarray):
    attrs = {"scale_factor": 0.5, "add_offset": 270.0, "_FillValue": np.int16(-32767)}
    attrs["valid_range"] = np.int16([0, 100])
    return xarray.DataArray(np.int16([-32767, 20, 60]), dims="x", name="heat", attrs=attrs)


def decoded(xarray, x):
    return xarray.decode_cf(x.to_dataset(name="it")).it.values


@pytest.mark.parametrize("factors", [{}, {"scale": 0.5}, {"scale": 0.5, "bias": 270}])
def test_the_packing_goes_with_the_scale(xarray, packed, factors):
    result = restride.astype(packed, "f4", **factors)
    np.testing.assert_array_equal(decoded(xarray, result), [np.nan, 280, 300])
    top = 100 * factors.get("scale", 1) + factors.get("bias", 0)
    assert result.valid_range[1] == top and packed.scale_factor == 0.5


def test_gaps_stay_gaps(xarray, packed):
    np.testing.assert_array_equal(decoded(xarray, restride.pad(packed, (0, 1)))[2:], [300, np.nan])
    joined = restride.concatenate([packed, packed], dtype="f4")
    np.testing.assert_array_equal(decoded(xarray, joined), [np.nan, 280, 300] * 2)
    for dtype, more in [("u1", {}), ("u1", {"saturate": True}), ("f2", {})]:
        with pytest.raises(ValueError, match="_FillValue"):
            restride.astype(packed, dtype, **more)
    with pytest.raises(ValueError, match="packed"):
        restride.astype(packed, "f4", scale=3)


def test_unsigned_items(xarray):
    attrs = {"_Unsigned": "true", "_FillValue": np.int8(-1)}
    x = xarray.DataArray(np.int8([10, -126, -1]), attrs=attrs)
    np.testing.assert_array_equal(decoded(xarray, restride.astype(x, "f4")), [10, 130, np.nan])


def test_a_lazy_array_is_no_destination(field, in_file):
    for out in (field.chunk(1), field.chunk(-1), in_file[0]):
        with pytest.raises(TypeError, match="memory of its own, not DataArray"):
            restride.copy(field.data, out)
    assert (restride.copy(np.ones_like(field.data), field) == 1).all()


def test_bad_names_are_refused(xarray, field):
    with pytest.raises(ValueError, match="depth"):
        restride.transpose(field, ("depth", ...))
    square = field[:, :2, :2]
    with pytest.raises(ValueError, match="out has dimensions"):
        restride.transpose(square, ("x", ...), out=xarray.zeros_like(square))
    with pytest.raises(ValueError, match="out has dimensions"):
        restride.astype(square, "i2", out=xarray.zeros_like(square.T))


def test_a_list_of_chunked_arrays_stays_lazy(field):
    result = restride.roll([field.chunk(t=1)] * 2, 1, -1)
    assert result.chunks and np.array_equal(result.compute(), np.roll([field.data] * 2, 1, -1))


def test_a_type_of_pytorch_is_refused(field):
    import torch

    with pytest.raises(TypeError, match="no labels"):
        restride.astype(field, torch.float32)
