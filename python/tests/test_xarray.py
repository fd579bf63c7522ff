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


def test_older_calls_give_an_array_but_warn_before_they_load(field, in_file):
    assert_new(restride.transpose(field), field.data.T, field.data)
    for x in (field.chunk(1), field.chunk(1).variable, in_file[0]):
        with pytest.warns(UserWarning, match="loading a lazy (DataArray|Variable) whole"):
            assert_new(restride.transpose(x, (2, 1, 0)), field.data.T, field.data)
    assert restride.roll(field.chunk(t=1), 1, 0).chunks == ((1, 1), (3,), (4,))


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
    assert np.array_equal(result.compute(), np.roll([field.data] * 2, 1, -1))


def test_a_type_of_pytorch_is_refused(field):
    import torch

    with pytest.raises(TypeError, match="no labels"):
        restride.astype(field, torch.float32)
