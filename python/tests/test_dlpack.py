"""DLPack, from a producer made here so that each field can be set."""

import ctypes as c
import gc

import numpy as np
import pytest
from arrays import assert_same

import restride

READ_ONLY, IS_COPIED, IS_PADDED = 1, 2, 4
Deleter = c.CFUNCTYPE(None, c.c_void_p)
new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(
    ("PyCapsule_New", c.pythonapi)
)

capsule_pointer = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(
    ("PyCapsule_GetPointer", c.pythonapi)
)

# A capsule does not keep its producer alive, and a traceback may hold a capsule after its test.
LENDERS = []


class Tensor(c.Structure):
    _fields_ = [
        ("data", c.c_void_p),
        ("device", c.c_int32 * 2),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    ]


class Versioned(c.Structure):
    _fields_ = [
        ("version", c.c_uint32 * 2),
        ("context", c.c_void_p),
        ("deleter", Deleter),
        ("flags", c.c_uint64),
        ("tensor", Tensor),
    ]


class Legacy(c.Structure):
    _fields_ = [("tensor", Tensor), ("context", c.c_void_p), ("deleter", Deleter)]


class Producer:
    """Lends the 32-bit integers 0 to 7."""

    def __init__(self, shape, strides=None, *, flags=0, version=(1, 1), **fields):
        LENDERS.append(self)
        self.memory, self.deletions = np.arange(8, dtype="i4"), []
        plain = {"data": self.memory.ctypes.data, "device": (1, 0), "bits": 32, "lanes": 1}
        self.tensor = Tensor(ndim=len(shape), **(plain | fields))
        if shape:
            self.tensor.shape = (c.c_int64 * len(shape))(*shape)
        if strides:
            self.tensor.strides = (c.c_int64 * len(strides))(*strides)
        self.deleter = Deleter(self.deletions.append)
        self.managed = Versioned(version, None, self.deleter, flags, self.tensor)

    def __dlpack__(self, *, max_version=None):
        return new_capsule(c.addressof(self.managed), b"dltensor_versioned", None)


class LegacyProducer(Producer):
    def __dlpack__(self):
        managed = Legacy(self.tensor, None, self.deleter)
        LENDERS.append(managed)
        return new_capsule(c.addressof(managed), b"dltensor", None)


both_versions = pytest.mark.parametrize("produce", [Producer, LegacyProducer])


@both_versions
def test_byte_offset(produce):
    assert_same(restride.copy(produce([3], [1], byte_offset=8)), np.array([2, 3, 4], "i4"))
    assert restride.copy(produce([3], [-2], byte_offset=28)).tolist() == [7, 5, 3]


@both_versions
def test_null_strides_and_null_shape(produce):
    assert restride.copy(produce([2, 3])).tolist() == [[0, 1, 2], [3, 4, 5]]
    assert restride.copy(produce([], byte_offset=4)).tolist() == 1
    assert restride.copy(produce([0, 3], data=None)).shape == (0, 3)


@both_versions
def test_the_tensor_is_released_once_and_only_after_its_last_view(produce):
    producer = produce([8])
    array = np.asarray(restride.view(producer).flip(0))
    gc.collect()
    assert not producer.deletions
    del array
    assert len(producer.deletions) == 1


def test_a_destination():
    producer = Producer([2], [3])
    assert restride.copy(np.array([-1, -2], "i4"), producer) is producer
    assert producer.memory.tolist() == [-1, 1, 2, -2, 4, 5, 6, 7]


@pytest.mark.parametrize("flags", [READ_ONLY, IS_COPIED])
def test_read_only_is_a_source_but_no_destination(flags):
    producer = Producer([2], flags=flags)
    with pytest.raises(ValueError, match="read-only"):
        restride.copy(np.array([9, 9], "i4"), producer)
    assert restride.copy(producer).tolist() == [0, 1]


def test_an_unversioned_capsule_does_not_prove_that_it_may_be_written():
    producer = LegacyProducer([8])
    for out in (producer, restride.view(producer).flip(0)):
        with pytest.raises(ValueError, match="read-only"):
            restride.copy(np.full(8, 9, "i4"), out)
    assert not np.asarray(restride.view(producer)).flags.writeable
    assert producer.memory.tolist() == list(range(8))


def test_an_old_producer_may_prove_it_in_another_way():
    class Both(LegacyProducer):
        def __array__(self, dtype=None, copy=None):
            return self.memory

    producer = Both([8])
    restride.copy(np.full(8, 9, "i4"), producer)
    assert producer.memory.tolist() == [9] * 8


@pytest.mark.parametrize("method", ["__dlpack__", "__dlpack_device__"])
@pytest.mark.parametrize("error", [BufferError, TypeError, RuntimeError, NotImplementedError])
def test_host_data_that_dlpack_refuses_is_read_as_numpy_reads_it(method, error):
    def refuse(*_, **__):
        raise error("no such type")

    members = {"__dlpack__": None, method: refuse}
    with pytest.raises(error, match="no such type"):
        restride.copy(type("Alone", (), members)())
    members["__array__"] = lambda *_, **__: np.array([True, False])
    assert restride.tile(type("Both", (), members)(), 2).tolist() == [True, False] * 2


def test_a_numpy_scalar_is_not_asked_for_a_capsule():
    class Scalar(np.float32):
        __dlpack__ = None

    assert_same(restride.tile(Scalar(2), 2), np.array([2, 2], "f4"))


def test_a_type_that_numpy_lacks_keeps_its_bits_and_is_not_another():
    producer = Producer([2], [2], code=4, bits=16, byte_offset=4)
    result = restride.copy(producer)
    assert result.dtype.names == ("bfloat16",)
    assert result.view("u2").tolist() == producer.memory.view("u2")[2:6:2].tolist()
    with pytest.raises(TypeError, match="dtype"):
        restride.copy(producer, np.zeros(2, "f2"))


@pytest.mark.parametrize(
    ("shape", "fields", "error", "cause"),
    [
        ([2], {"device": (2, 0)}, BufferError, "move it to the CPU"),
        ([2], {"data": None}, BufferError, "no memory"),
        ([2], {"bits": 4}, BufferError, "4 bits"),
        ([2], {"bits": 4, "lanes": 2, "flags": IS_PADDED}, BufferError, "padded"),
        ([2], {"version": (2, 0)}, BufferError, "version"),
        ([-2], {}, BufferError, "invalid"),
        ([3], {"strides": [2**62]}, OverflowError, "overflow"),
        ([1] * 65, {}, ValueError, "64"),
    ],
)
def test_a_tensor_out_of_reach_is_refused_and_released(shape, fields, error, cause):
    producer = Producer(shape, **fields)
    with pytest.raises(error, match=cause):
        restride.copy(producer)
    assert len(producer.deletions) == 1


def test_another_device_is_refused_without_asking_for_the_tensor():
    class OnGpu:
        __dlpack__ = __array__ = None

        def __dlpack_device__(self):
            return 2, 0

    with pytest.raises(BufferError, match="move it to the CPU"):
        restride.copy(OnGpu())


def exported(view, **keywords):
    """What is in the capsule that a view gives, and the capsule, which keeps that alive."""
    capsule = view.__dlpack__(max_version=(1, 1), **keywords)
    address = capsule_pointer(capsule, b"dltensor_versioned")
    return Versioned.from_address(address), capsule


def test_a_view_exports_its_own_memory():
    x = np.arange(6).reshape(2, 3)
    view = restride.view(x).transpose()[1:]
    assert view.__dlpack_device__() == (1, 0)
    np.from_dlpack(view, copy=False)[0, 1] = -1
    assert x[1, 1] == -1
    assert not np.may_share_memory(np.from_dlpack(view, copy=True), x)
    managed, _capsule = exported(restride.view(x).windows(1, 2))
    assert (managed.flags, managed.tensor.data) == (READ_ONLY, x.ctypes.data)


@pytest.mark.parametrize(
    "x",
    [np.arange(4)[::-1], np.ones(2, "i4,u1")["f0"], np.arange(2, dtype=">i2")]
    + [np.zeros(9, "u1")[1:].view("i4")],
)
def test_a_view_that_a_consumer_could_not_take_is_copied_or_refused(x):
    view = restride.view(x)
    assert np.from_dlpack(view).tolist() == x.tolist()
    managed, _capsule = exported(view)
    assert (managed.flags, managed.tensor.strides[0]) == (IS_COPIED, 1)
    with pytest.raises(BufferError, match="needs a copy"):
        view.__dlpack__(copy=False)


def test_a_read_only_view_is_not_lent_without_a_version():
    view = restride.view(np.broadcast_to(np.arange(2), 2))
    assert "dltensor" in repr(view.__dlpack__())
    with pytest.raises(BufferError, match="read-only"):
        view.__dlpack__(copy=False)


@pytest.mark.parametrize("fields", [{"code": 4, "bits": 16}, {"code": 2, "bits": 16, "lanes": 2}])
def test_a_type_that_numpy_lacks_is_exported_as_it_came(fields):
    producer = Producer([2], **fields)
    managed, _capsule = exported(restride.view(producer))
    assert all(getattr(managed.tensor, name) == value for name, value in fields.items())
