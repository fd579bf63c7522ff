"""Converting types. The core's own tests try every value; these try every way of asking."""

import itertools
import sys

import numpy as np
import pytest
from arrays import assert_new, assert_same
from chains import converted

import restride

REALS = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
MATRIX = np.arange(6).reshape(2, 3)


def samples(dtype):
    """Random bits, and small values, where the ties and the ends of the small integers lie."""
    rng = np.random.default_rng(0)
    bits = np.frombuffer(rng.bytes(100 * np.dtype(dtype).itemsize), dtype)
    bits = rng.integers(0, 2, 100).astype(dtype) if dtype == "?" else bits[bits == bits]
    return np.concatenate([bits, converted(np.arange(-300, 300, 2.5), dtype)])


@pytest.mark.parametrize("old", REALS)
def test_every_pair_in_either_byte_order(old):
    for new, orders in itertools.product(REALS, ["<<", "><", "<>"]):
        with np.errstate(invalid="ignore"):
            x = samples(old).astype(np.dtype(old).newbyteorder(orders[0]))[::-1]
        dtype = np.dtype(new).newbyteorder(orders[1])
        for more in ({}, {"saturate": True}, {"scale": 0.1, "bias": -3}, {"bias": 0.5}):
            assert_new(restride.astype(x, dtype, **more), converted(x, dtype, **more), x)


def test_complex_numbers():
    x = np.array([1.1 + 2j, -3j])
    assert_same(restride.astype(x, ">c8"), x.astype(">c8"))


@pytest.mark.parametrize("name", [complex, float, None, np.float16, "uint8"])
def test_a_type_is_named_as_in_numpy(name):
    assert_same(restride.astype(MATRIX, name), MATRIX.astype(name))


@pytest.mark.parametrize("length", [6, 600])
def test_floats_out_of_range_give_the_nearest_end(length):
    x = np.resize(np.array([-1.5, -0.5, 65535.9, 70000, np.nan, np.inf], "f4"), length)
    assert restride.astype(x, "u2").tolist() == [0, 0, 65535, 65535, 0, 65535] * (length // 6)


def test_packing_rounds():
    assert restride.astype([0.3, -0.7], "i2", scale=10, saturate=True).tolist() == [3, -7]
    assert restride.astype([1e6, -np.inf], "f2", saturate=True).tolist() == [65504, -np.inf]


@pytest.mark.parametrize(
    "factor",
    [2, 0.1, np.float32(0.1), np.array(3), [2], [1, 2, 3], (0.5, 1, 2), [[1], [2]], [[1, 2, 3]]]
    + [np.float32([0.1, 0.2, 0.3]), np.float32([1, 0, 2, 0, 3])[::2], np.array([1, 2, 3], ">f4")],
    ids=repr,
)
def test_a_factor_broadcasts(factor):
    x = MATRIX.astype("u1")
    expected = x.astype("f4") * np.asarray(factor, "f4") + np.float32([[1], [-1]])
    assert_same(restride.astype(x, "f4", scale=factor, bias=[[1], [-1]]), expected)


@pytest.mark.parametrize(
    "dtype",
    ["<U2", "S3", "<M8[s]", "<m8[ms]", "g", "G", [("a", "<i2"), ("b", [("c", ">U1", (2,))], (2,))]],
    ids=str,
)
def test_other_types_change_their_byte_order(dtype):
    dtype = np.dtype(dtype)
    x = np.frombuffer(bytes(range(1, 2 * dtype.itemsize + 1)), dtype)
    assert_same(restride.astype(x, dtype.newbyteorder()), x.byteswap().view(dtype.newbyteorder()))
    assert_new(restride.astype(x, dtype), x, x)


def test_each_character_is_swapped_alone():
    assert restride.astype(np.array("ab", "<U2"), ">U2").tobytes().hex() == "0000006100000062"


def test_converting_in_place():
    x = np.arange(5000, dtype="i4")
    assert_same(restride.astype(x, "f4", out=x.view("f4")), np.arange(5000, dtype="f4"))
    x = np.arange(5000, dtype="f4")
    assert_same(restride.astype(x, "f4", scale=2, out=x), np.arange(0, 10000, 2, dtype="f4"))
    assert_same(restride.astype(x[:2500], "f8", out=x.view("f8")), np.arange(0.0, 5000, 2))


@pytest.mark.parametrize(
    ("x", "dtype", "more", "error", "cause"),
    [
        (MATRIX * 1j, "f4", {}, TypeError, "complex"),
        (MATRIX * 1j, "c8", {"scale": 2}, (TypeError, ValueError), "complex"),
        (MATRIX, "U3", {}, TypeError, "int64 cannot become <U3"),
        # On macOS and Windows, a long double is a double.
        *[(MATRIX, "g", {}, TypeError, "cannot become")] * (np.dtype("g").itemsize > 8),
        (MATRIX, object, {}, TypeError, "cannot become object"),
        (MATRIX.astype("M8[s]"), "M8[D]", {}, TypeError, "byte order"),
        (MATRIX.astype("U1"), ">U1", {"bias": 1}, TypeError, "no scale or bias"),
        (MATRIX, "float33", {}, TypeError, "float33"),
        (MATRIX, "f4", {"scale": [1, 2]}, ValueError, r"scale of shape \[2\].* \[2, 3\]"),
        (MATRIX, "f4", {"bias": MATRIX}, ValueError, "one axis"),
        (MATRIX, "f4", {"bias": [[[1]]]}, ValueError, "broadcast"),
        (MATRIX, "f4", {"scale": np.array(1j)}, TypeError, "complex"),
        (MATRIX, "f4", {"scale": "2"}, TypeError, "U1"),
        (MATRIX, "f4", {"bias": [None] * 3}, TypeError, "cast"),
        (MATRIX, "f4", {"out": np.zeros((2, 3))}, TypeError, "float64.*float32"),
    ],
)
def test_a_bad_conversion_is_named(x, dtype, more, error, cause):
    with pytest.raises(error, match=cause):
        restride.astype(x, dtype, **more)


def test_other_functions_point_to_astype():
    with pytest.raises(TypeError, match="astype"):
        restride.copy(MATRIX, np.zeros((2, 3), "f4"))


def test_bfloat16_needs_a_library_that_has_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    with pytest.raises(TypeError, match="install ml_dtypes"):
        restride.astype(MATRIX, "bfloat16")


@pytest.mark.producers
def test_bfloat16_of_ml_dtypes():
    from ml_dtypes import bfloat16, float8_e5m2fnuz

    def rounded(x):
        return restride.astype(x, bfloat16).view("u2").tolist()

    singles = np.array([0x3F808000, 0x3F818000, 0x3F808001, 0x7F7FFFFF], "u4").view("f4")
    assert rounded(singles) == [0x3F80, 0x3F82, 0x3F81, 0x7F80]
    assert rounded([1 + 2**-8 + 2**-30]) == [0x3F81]
    nans = restride.astype(np.array([0x7F800001, 0x7FFFFFFF], "u4").view("f4"), "bfloat16")
    assert nans.dtype == bfloat16 and np.isnan(restride.astype(nans, "f4")).all()
    x = MATRIX.astype(bfloat16)
    assert_same(
        restride.pad(x, 1, constant_values=(0.1, 2)), np.pad(x, 1, constant_values=(0.1, 2))
    )
    assert restride.stack([x, MATRIX.astype("f2")]).dtype == "f4"
    with pytest.raises(TypeError, match="float8_e5m2fnuz cannot become"):
        restride.astype(MATRIX.astype(float8_e5m2fnuz), "f4")
