"""The 8-bit floats, against ml_dtypes and PyTorch."""

import itertools

import numpy as np
import pytest

import restride

both_types = pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2"])
INTEGERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]


def every(dtype):
    size = np.dtype(dtype).itemsize
    return np.arange(256**size, dtype=f"u{size}").view(dtype)


def samples(dtype):
    """All values of a short type. Of a long one, those beside each tie, and some at random."""
    dtype = np.dtype(dtype)
    if dtype.itemsize <= 2:
        return every(dtype)
    # Each value and each tie of an 8-bit float is a bfloat16.
    with np.errstate(all="ignore"):
        centres = (np.arange(1 << 16, dtype="u4") << 16).view("f4").astype(dtype)
    bits = centres.view(f"u{dtype.itemsize}")
    random = np.random.default_rng(0).bytes(100_000 * dtype.itemsize)
    return np.concatenate([bits - 1, bits, bits + 1, np.frombuffer(random, bits.dtype)]).view(dtype)


def assert_same_bits(found, expected):
    assert found.dtype == expected.dtype
    np.testing.assert_array_equal(found.view("u1"), expected.view("u1"))


@pytest.fixture
def ml_dtypes():
    import ml_dtypes

    with np.errstate(all="ignore"):
        yield ml_dtypes


@pytest.mark.producers
@both_types
@pytest.mark.parametrize("source", [*INTEGERS, "f2", "bfloat16", "f4", "f8"])
def test_narrowing_gives_the_bits_of_ml_dtypes(ml_dtypes, name, source):
    x = samples(source)
    found, expected = restride.astype(x, name), x.astype(name)
    # Only the payload of a NaN may differ.
    is_nan = np.isnan(x)
    assert np.isnan(found[is_nan]).all()
    assert_same_bits(found[~is_nan], expected[~is_nan])
    most = float(ml_dtypes.finfo(found.dtype).max)
    wide = x[~is_nan].astype("f8")
    clamped = np.where(np.isinf(wide) & (name == "float8_e5m2"), wide, wide.clip(-most, most))
    assert_same_bits(restride.astype(x[~is_nan], name, saturate=True), clamped.astype(name))


@pytest.mark.producers
@both_types
def test_every_value_widens_as_in_ml_dtypes(ml_dtypes, name):
    x = every(name)
    is_nan = np.isnan(x)
    for dtype in ["?", "f2", "bfloat16", "f4", "f8", "c8", "float8_e4m3fn", "float8_e5m2"]:
        found = restride.astype(x, dtype)
        assert_same_bits(found[~is_nan], x[~is_nan].astype("f8").astype(dtype))
        assert dtype == "?" or np.isnan(found[is_nan]).all()
    for dtype in INTEGERS:
        wide, limits = x.astype("f8"), np.iinfo(dtype)
        fitting = x[(wide >= limits.min) & (wide <= limits.max)]
        assert_same_bits(restride.astype(fitting, dtype), fitting.astype(dtype))


@pytest.mark.producers
@both_types
def test_scales_borders_and_joins(ml_dtypes, name):
    x = np.linspace(-3, 3, 12, dtype="f4").reshape(3, 4)
    scales = np.float32([1, 10, 100, 0.1])
    small = restride.astype(x, name, scale=scales)
    assert_same_bits(small, (x * scales).astype(name))
    assert_same_bits(restride.astype(small, "f4", bias=1), small.astype("f4") + 1)
    assert_same_bits(restride.pad(small, 1, constant_values=0.3)[0], np.full(6, 0.3).astype(name))
    assert_same_bits(restride.stack([small, x]), np.stack([small, x]))
    assert_same_bits(restride.stack([small, x], dtype=name), np.stack([small, x.astype(name)]))


@pytest.mark.torch
@both_types
def test_tensors_give_the_same_bits_either_way(name, monkeypatch):
    import torch

    small = getattr(torch, name)
    codes = torch.arange(256, dtype=torch.uint8).view(small)
    wide = [torch.from_numpy(samples(it)) for it in ["i2", "i8", "f2", "f4", "f8"]]
    pairs = [(x, small) for x in wide]
    others = [torch.bool, torch.int8, torch.bfloat16, torch.float64]
    pairs += [(codes, it) for it in [*others, torch.float8_e4m3fn, torch.float8_e5m2]]
    cases = list(itertools.product(pairs, [{}, {"saturate": True}, {"scale": 0.1, "bias": -3}]))
    ours = [restride.astype(x, dtype, **more) for (x, dtype), more in cases]
    within = torch.linspace(-448, 448, 10_001)
    assert torch.equal(restride.astype(within, name).float(), within.to(small).float())
    monkeypatch.setattr("restride._tensor.obstacle", lambda tensor: "is out of reach")
    for ((x, dtype), more), expected in zip(cases, ours, strict=True):
        found = restride.astype(x, dtype, **more)
        assert found.dtype == expected.dtype == dtype
        np.testing.assert_array_equal(found.double(), expected.double(), f"{x.dtype} {more}")


@pytest.mark.torch
@both_types
def test_tensors_are_padded_and_joined(name):
    import torch

    x = torch.tensor([1.0, -2.0]).to(getattr(torch, name))
    assert restride.pad(x, 1, constant_values=0.5).float().tolist() == [0.5, 1, -2, 0.5]
    for other, common in [("bfloat16", "bfloat16"), ("int8", "float32"), ("float64", "float64")]:
        joined = restride.concatenate([x, torch.tensor([101], dtype=getattr(torch, other))])
        assert (joined.dtype, joined.tolist()) == (getattr(torch, common), [1, -2, 101])
