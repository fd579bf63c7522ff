"""Real arrays of other libraries, which arrive through DLPack where it has their type."""

import datetime

import numpy as np
import pytest
from arrays import assert_same

import restride

pytestmark = pytest.mark.producers


@pytest.fixture(scope="module")
def arrow():
    import pyarrow

    return pyarrow


@pytest.fixture(scope="module")
def jax():
    import jax

    jax.config.update("jax_num_cpu_devices", 2)
    return jax


@pytest.mark.parametrize(
    "values", [[1, 2], [True, False], [datetime.datetime(2020, 1, 2)], [1.5, None]], ids=repr
)
def test_an_arrow_array_is_read_as_numpy_reads_it(arrow, values):
    x = arrow.array(values)
    assert_same(restride.tile(x, 2), np.tile(np.asarray(x), 2))


def test_immutable_arrays_are_not_written(arrow, jax):
    for out in (arrow.array([1, 2], "int32"), jax.numpy.array([1, 2], "int32")):
        with pytest.raises(ValueError, match="read-only"):
            restride.copy(np.zeros(2, "i4"), out)
        assert not restride.view(out).writeable
        assert np.asarray(out).tolist() == [1, 2]


@pytest.mark.parametrize("name", ["float32", "bfloat16", "int4", "float8_e5m2", "bool"])
def test_a_jax_array_is_read_as_numpy_reads_it(jax, name):
    x = jax.numpy.asarray(np.arange(6).reshape(2, 3).astype(getattr(jax.numpy, name)))
    assert_same(restride.transpose(x), np.asarray(x).T)


def test_a_jax_array_sharded_over_cpu_devices(jax):
    mesh = jax.sharding.Mesh(jax.devices("cpu"), ["rows"])
    x = np.arange(6, dtype="i4").reshape(2, 3)
    sharded = jax.device_put(x, jax.NamedSharding(mesh, jax.sharding.PartitionSpec("rows")))
    assert len(sharded.devices()) == 2
    assert_same(restride.transpose(sharded), x.T)
