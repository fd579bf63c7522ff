"""Reusing the memory of large results that have been freed."""

import gc
import multiprocessing
import os
import pickle
import re
import threading
import traceback
import weakref
from pathlib import Path

import numpy as np
import pytest
from numpy._core.multiarray import get_handler_name
from test_process import ON_LINUX, WITH_ROOM, run_python

import restride
from restride._native import cgroup_limit, free_kept_memory, kept_memory

# The bytes of a result, and what each byte of an old one holds.
SIZE, OLD = 32_256_000, 0xA5

WITH_FORK = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


@pytest.fixture(autouse=True)
def empty_pool():
    gc.collect()
    free_kept_memory()


@pytest.fixture(scope="module")
def torch():
    import torch

    return torch


@pytest.fixture(params=["array", pytest.param("tensor", marks=pytest.mark.torch)])
def make(request):
    """Makes a result of so many bytes, which all have one value."""
    return array if request.param == "array" else tensor


def array(value, size=SIZE):
    return restride.tile(np.full(1000, value, "u1"), size // 1000)


def tensor(value, size=SIZE):
    import torch

    return restride.tile(torch.full((1000,), value, dtype=torch.uint8), size // 1000)


def address(x):
    return x.ctypes.data if isinstance(x, np.ndarray) else x.data_ptr()


def holds_only(x, value):
    return bool(x.min() == value == x.max())


def leave_block(make):
    """Leaves just one block in the pool, full of old bytes, and returns its address."""
    make(OLD)
    free_kept_memory()
    place = address(make(OLD))
    assert kept_memory() == [SIZE]
    return place


def test_a_block_is_kept_only_once_its_size_has_recurred(make):
    size = SIZE + (1000 if make is array else 2000)
    make(1, size)
    assert kept_memory() == []
    place = address(make(2, size))
    assert kept_memory() == [size]
    result = make(3, size)
    assert (address(result), kept_memory()) == (place, [])
    assert holds_only(result, 3)


def test_small_results_and_other_sizes_leave_the_pool_alone(make):
    leave_block(make)
    for _ in range(3):
        make(1, 31_999_000)
    other = [make(1, SIZE - 1000) for _ in range(2)]
    assert kept_memory() == [SIZE] and all(holds_only(it, 1) for it in other)


def test_few_blocks_are_kept_and_none_of_a_size_long_past(make):
    results = [make(nth) for nth in range(7)]
    assert all(holds_only(it, nth) for nth, it in enumerate(results))
    del results
    assert kept_memory() == [SIZE] * 4
    for nth in range(16):
        make(0, SIZE + 10_000 + 1000 * nth + (20_000 if make is array else 0))
    assert kept_memory() == []


def test_a_result_pickles(make):
    place = leave_block(make)
    result = make(1)
    assert address(result) == place
    assert holds_only(pickle.loads(pickle.dumps(result)), 1)


PRELUDE = f"""
from restride._native import kept_memory
def make(size={SIZE}): return restride.tile(np.ones(1000, "u1"), size // 1000, threads=1)
"""
FOR_TENSORS = f"""
import torch
def make(size={SIZE}): return restride.tile(torch.ones(1000).byte(), size // 1000, threads=1)
"""


def check_program(program, make=array, **variables):
    outcome = run_python(PRELUDE + FOR_TENSORS * (make is tensor) + program, **variables)
    assert outcome.returncode == 0, outcome.stderr
    return outcome


def test_the_environment_turns_it_off(make):
    check_program("make(); make(); assert not kept_memory()", make, RESTRIDE_REUSE_MEMORY="0")


def test_a_bad_setting_is_named_and_ignored():
    outcome = check_program("make(); make(); assert kept_memory()", RESTRIDE_REUSE_MEMORY="maybe")
    assert 'RuntimeWarning: RESTRIDE_REUSE_MEMORY is "maybe"' in outcome.stderr


def test_results_may_outlive_the_interpreter(make):
    program = "import sys; make(); sys.held, cycle = make(), [make()]; cycle.append(cycle); make()"
    assert check_program(program, make).stderr == ""


@ON_LINUX
@pytest.mark.parametrize("name", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_the_pool_takes_a_sixteenth_of_a_limit(name):
    program = f"""
import resource
for limit, count in [(16 * 3 * {SIZE}, 3), (16 * 3 * {SIZE} - 1, 2), (16 * {SIZE} - 1, 0)]:
    resource.setrlimit(resource.{name}, (limit, resource.RLIM_INFINITY))
    [make() for _ in range(5)]
    assert len(kept_memory()) == count, (limit, kept_memory())
"""
    check_program(program, OPENBLAS_NUM_THREADS="1")


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "700"}, 700),
        ("0::/a", {"a/memory.max": "700", "a/memory.high": "600"}, 600),
        ("0::/a", {"a/memory.max": "max", "b/memory.max": "5"}, None),
        ("0::/", {"memory.max": "900"}, 900),
        ("5:cpu:/b\n4:memory:/a:1\n0::/", {"memory/a:1/memory.limit_in_bytes": "800"}, 800),
        ("4:cpu,memory:/docker/x", {"memory/memory.limit_in_bytes": "500"}, 500),
    ],
)
@ON_LINUX
def test_the_limit_of_a_control_group(tmp_path, groups, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cgroup_limit(str(tmp_path)) == expected


@ON_LINUX
def test_the_system_may_reclaim_a_kept_block_but_not_a_result(make):
    def reclaimable():
        text = Path("/proc/self/smaps_rollup").read_text()
        return int(re.search(r"LazyFree: *(\d+)", text)[1]) * 1024

    leave_block(make)
    before = reclaimable()
    result = make(1)
    assert before - reclaimable() > SIZE * 0.8 and holds_only(result, 1)


@ON_LINUX
@pytest.mark.parametrize(
    "call",
    [
        f"assert make({SIZE} + 1000).all()",
        "assert make(31_000_000).all()",
        "restride.copy(x[::-1], out=x, threads=1); assert x[-1] == 7",
        "assert restride.copy(stored)[0] == 7",
    ],
    ids=["large", "small", "temporary", "file"],
)
def test_blocks_are_freed_before_memory_runs_out(make, call, tmp_path):
    # The address space that is held in reserve makes the pool's share large enough.
    program = f"""
reserve, x, path = np.empty(1 << 30, "u1"), np.zeros(30_000_000, "u1"), {str(tmp_path / "x.npy")!r}
x[0] = 7
np.save(path, x)
[stored] = restride.open(path).values()
restride.copy(stored[:1])
[make() for _ in range(5)]
assert len(kept_memory()) == 4
limit(10_000_000)
{call}
assert not kept_memory()
try:
    make(1 << 30)
except MemoryError:
    pass
else:
    raise AssertionError
"""
    check_program(WITH_ROOM + program, make)


def check_in_child(result, make):
    assert kept_memory() == [] and holds_only(result, 1)
    result[:] = 9
    del result
    for value in range(3):
        assert holds_only(make(value), value)
    assert kept_memory() == [SIZE]


@WITH_FORK
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_fork_while_another_thread_allocates():
    leave_block(array)
    result, stop, wrong = array(1), threading.Event(), []

    def allocate():
        while not stop.is_set():
            wrong.extend([] if holds_only(array(2), 2) else [True])

    other = threading.Thread(target=allocate)
    other.start()
    try:
        for _ in range(8):
            context = multiprocessing.get_context("fork")
            child = context.Process(target=check_in_child, args=(result, array), daemon=True)
            child.start()
            child.join(timeout=600)  # Only so that a hang ends as a failure.
            assert child.exitcode == 0
    finally:
        stop.set()
        other.join()
    assert holds_only(result, 1) and not wrong


def test_an_array_owns_its_data_and_resizes():
    place = leave_block(array)
    result = array(1)
    assert address(result) == place and result.flags.owndata and result.base is None
    assert get_handler_name() == "default_allocator"
    result.resize(SIZE + 5_000_000, refcheck=False)
    assert holds_only(result[:SIZE], 1) and holds_only(result[SIZE:], 0)
    result.resize(10, refcheck=False)
    assert result.tolist() == [1] * 10
    del result
    assert kept_memory() == []


def test_a_view_holds_an_arrays_memory():
    leave_block(array)
    view = memoryview(array(1)[5:])
    assert kept_memory() == [] and holds_only(array(2), 2) and holds_only(np.asarray(view), 1)


PADDED = np.dtype({"names": ["a", "b"], "formats": ["u1", "u4"], "offsets": [1, 8], "itemsize": 16})
COUNT = SIZE // 16


@pytest.mark.parametrize(
    "call",
    [
        lambda x: restride.copy(x[::-1]),
        lambda x: restride.copy(x[["b"]]),
        lambda x: restride.transpose(x.reshape(1000, -1)),
        lambda x: restride.pad(x[2000:], 1000),
        lambda x: restride.pad(x[2000:], 1000, constant_values=np.ones((), PADDED)),
        lambda x: restride.roll(x, 5),
        lambda x: restride.take(x, np.arange(COUNT) // 2, 0),
        lambda x: restride.repeat(x, np.arange(COUNT) % 2 * 2, 0),
    ],
)
def test_no_old_byte_shows_in_the_padding_of_records(call):
    place = leave_block(array)
    result = call(np.zeros(COUNT, PADDED))
    assert address(result) == place
    assert np.count_nonzero(result.reshape(-1).view("u1") == OLD) == 0


def test_text_takes_no_block():
    leave_block(array)
    for _ in range(2):
        assert restride.tile(np.array(["a"], "U4"), COUNT).view("u1").max() == ord("a")
    assert kept_memory() == [SIZE]


def test_a_failed_call_shows_no_old_result(make):
    source = make(1, 1000)
    z = restride.lazy(source).tile(SIZE // 1000)
    leave_block(make)
    if make is array:
        source.dtype = "u2"
    else:
        source.resize_(10, 100)
    with pytest.raises(ValueError, match="has changed") as caught:
        restride.copy(z)
    held = [it for frame, _ in traceback.walk_tb(caught.tb) for it in frame.f_locals.values()]
    assert not any(getattr(it, "nbytes", 0) == SIZE for it in held)
    assert kept_memory() == [SIZE]


@pytest.mark.torch
def test_a_tensor_is_ordinary(torch):
    place = leave_block(tensor)
    result = tensor(1)
    storage = result.untyped_storage()
    assert (address(result), result._version, result._base, vars(result)) == (place, 0, None, {})
    assert type(storage) is torch.UntypedStorage and storage.nbytes() == SIZE and not vars(storage)
    result.resize_(SIZE + 5_000_000)
    assert holds_only(result[:SIZE], 1) and torch.count_nonzero(result == OLD) == 0
    del result, storage
    assert kept_memory() == []


@pytest.mark.torch
@pytest.mark.parametrize(
    "call",
    [
        lambda torch, x: restride.copy(x, order="F"),
        lambda torch, x: restride.copy(x.view(torch.uint16)),
        lambda torch, x: restride.concatenate([x[:5], x[5:].clone().numpy()]),
        lambda torch, x: restride.pad(x[2:], [(1, 1), (0, 0)]),
    ],
)
def test_each_way_to_a_tensor_takes_a_block(torch, call):
    x = torch.zeros(1000, SIZE // 1000, dtype=torch.uint8)
    place = leave_block(tensor)
    result = call(torch, x)
    assert address(result) == place and holds_only(result.to(torch.uint8), 0)


def saved_by_autograd(torch, x):
    weight = torch.ones((), requires_grad=True)
    node = (x.view(torch.float32)[:9].detach() * weight).grad_fn
    return lambda: node._saved_self.view(torch.uint8)


def then(held, read=lambda it: it):
    return lambda: read(held)


def of_storage(torch, storage):
    return torch.empty(0, dtype=torch.uint8).set_(storage)


HOLDERS = {
    "view": lambda torch, x: then(x[5:]),
    "detached": lambda torch, x: then(x.detach()),
    "parameter": lambda torch, x: then(torch.nn.Parameter(x, requires_grad=False)),
    "array": lambda torch, x: then(x.numpy()),
    "array by DLPack": lambda torch, x: then(np.from_dlpack(x)),
    "capsule": lambda torch, x: then(x.__dlpack__(), torch.from_dlpack),
    "storage": lambda torch, x: then(x.untyped_storage(), lambda it: of_storage(torch, it)),
    "slice": lambda torch, x: then(x.untyped_storage()[5:], lambda it: of_storage(torch, it)),
    "lazy clone": lambda torch, x: then(x._lazy_clone()),
    "autograd": saved_by_autograd,
    "our view": lambda torch, x: then(restride.view(x), restride.copy),
    "our chain": lambda torch, x: then(restride.lazy(x), restride.copy),
    "shared": lambda torch, x: then(x.share_memory_()),
}


@pytest.mark.torch
@pytest.mark.parametrize("holder", HOLDERS)
def test_whatever_reaches_a_tensor_holds_its_memory(torch, holder):
    leave_block(tensor)
    read = HOLDERS[holder](torch, tensor(1))
    gc.collect()
    assert kept_memory() == []
    assert holds_only(tensor(2), 2) and holds_only(read(), 1)
    del read
    for result in [tensor(3), tensor(3), tensor(3)]:
        storage = result.untyped_storage()
        assert holds_only(result, 3) and storage.resizable() and not storage.is_shared()


@pytest.mark.torch
def test_weak_references_to_a_storage_end_with_it(torch):
    from torch.multiprocessing.reductions import StorageWeakRef

    leave_block(tensor)
    result = tensor(1)
    in_python, in_cpp = (it(result.untyped_storage()) for it in (weakref.ref, StorageWeakRef))
    del result
    assert kept_memory() == [SIZE] and in_python() is None and in_cpp.expired()
    assert torch.UntypedStorage._new_with_weak_ptr(in_cpp.cdata) is None


@pytest.mark.torch
@pytest.mark.parametrize("part", [lambda x: x, lambda x: x.untyped_storage()])
def test_a_finalizer_may_bring_a_tensor_back(torch, part):
    class Cycle:
        def __del__(self):
            revived.append(self.held)

    leave_block(tensor)
    cycle, revived = Cycle(), []
    cycle.held, cycle.cycle = part(tensor(1)), cycle
    del cycle
    gc.collect()
    assert kept_memory() == [] and holds_only(tensor(2), 2)
    assert holds_only(of_storage(torch, revived[0]), 1)


@pytest.mark.torch
@WITH_FORK
@pytest.mark.filterwarnings("ignore")
def test_a_loaders_workers_share_results(torch):
    leave_block(tensor)
    made_before = tensor(7)

    def collate(values):
        assert made_before[-1] == 7
        return array(values[0]), tensor(values[0])

    loader = torch.utils.data.DataLoader(
        range(5), num_workers=1, collate_fn=collate, multiprocessing_context="fork"
    )
    batches = list(loader)
    assert len(batches) == 5
    assert all(holds_only(it, nth) for nth, pair in enumerate(batches) for it in pair)
