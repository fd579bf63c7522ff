"""`convert` with an executor."""

import multiprocessing
import os
import shutil
import signal
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from arrays import assert_same
from stores import MAPS, TO_SERIES, folder, load  # noqa: F401

import restride
from restride._executor import Submitter

pytestmark = pytest.mark.usefixtures("folder")


class Twice(ThreadPoolExecutor):
    """Starts each task twice at once, and waits only for the first."""

    def __init__(self):
        super().__init__(4)
        self.tasks, self.seconds = [], []

    def submit(self, function, *arguments):
        self.tasks.append(lambda: function(*arguments))
        first = super().submit(function, *arguments)
        self.seconds.append(super().submit(function, *arguments))
        return first


class Idle(Executor):
    """Starts no task."""

    def __init__(self):
        self.futures = []

    def submit(self, function, *arguments):
        self.futures.append(Future())
        return self.futures[-1]


@pytest.mark.parametrize(
    "target", [{}, {"shards": (-1, 30, 60)}, {"zarr_version": 2, "order": "F"}]
)
def test_a_task_may_run_twice_at_once_or_when_all_is_over(target):
    reports = []
    options = {**TO_SERIES, **target, "overwrite": True, "progress": lambda *it: reports.append(it)}
    with Twice() as executor:
        # In place, a late task would read the result.
        shape = restride.convert(
            "maps.zarr", "maps.zarr", ("flip", 0), executor=executor, **options
        )
    assert shape == MAPS.shape and len(executor.tasks) > 6
    assert [second.exception() for second in executor.seconds] == [None] * len(executor.tasks)
    assert not any(task() for task in executor.tasks)
    assert_same(load("maps.zarr"), MAPS[::-1])
    assert os.listdir() == ["maps.zarr"]
    assert reports[0][0] == 0 and reports[-1] == (2 * MAPS.nbytes, 2 * MAPS.nbytes)
    assert [done for done, _ in reports] == sorted(done for done, _ in reports)


def test_processes_need_neither_the_callers_folder_nor_its_threads(monkeypatch):
    monkeypatch.setenv("RESTRIDE_NUM_THREADS", "1")
    spawn = multiprocessing.get_context("spawn")
    operations = [
        ("slice", np.s_[::2, 5:]),
        restride.Pattern("(t p) y x -> t p y x", p=3),
        ("take", np.array([2, 0]), 1),
        ("astype", np.dtype("f8"), {"scale": [[[1]], [[2]]]}),
    ]
    with ProcessPoolExecutor(2, spawn, initializer=os.chdir, initargs=("/",)) as executor:
        options = {"chunks": 16, "memory": "8M", "threads": 2, "executor": executor}
        restride.convert(b"maps.zarr", "out.zarr", *operations, **options)
    expected = MAPS[::2, 5:].reshape(10, 3, 95, 200)[:, [2, 0]] * np.array([[[1.0]], [[2.0]]])
    assert_same(load("out.zarr"), expected)


@pytest.mark.parametrize("version", [2, 3])
def test_a_group_has_some_arrays_changed_and_the_others_carried_over(version):
    np.savez("in.npz", **{"heat/day": MAPS, "heat/mean": MAPS[0], "time": np.arange(60), "z": []})
    restride.convert("in.npz", "in.zarr", each="*", chunks=(1, -1, -1), compress=False)
    with ThreadPoolExecutor(2) as executor:
        options = {**TO_SERIES, "each": ["heat/*", "z"], "zarr_version": version}
        shapes = restride.convert("in.zarr", "out.zarr", ("flip", 0), executor=executor, **options)
    assert shapes == {"heat/day": MAPS.shape, "heat/mean": MAPS[0].shape, "z": (0,)}
    assert restride.info("out.zarr", array="heat/day")[0]["chunks"] == (60, 10, 20)
    assert_same(load("out.zarr", "heat/day"), MAPS[::-1])
    assert_same(load("out.zarr", "heat/mean"), MAPS[0, ::-1])
    assert_same(load("out.zarr", "time"), np.arange(60))


def test_plain_files_are_sources_too():
    MAPS.tofile("in.raw")
    raw = {"dtype": "u4", "shape": (200, -1), "offset": 800, "input_order": "F"}
    with ThreadPoolExecutor(2) as executor:
        restride.convert(["in.raw"] * 2, "out.zarr", ("stack", 1), executor=executor, **raw)
    assert_same(load("out.zarr"), np.stack([MAPS.reshape(-1, 200)[1:].T] * 2, 1))


def test_an_operation_may_hold_an_iterator():
    with ThreadPoolExecutor(1) as executor:
        roll = ("roll", map(int, ["2"]), {"axis": (axis for axis in [1])})
        restride.convert("maps.zarr", "out.zarr", roll, executor=executor)
    assert_same(load("out.zarr"), np.roll(MAPS, 2, 1))


def test_a_file_that_is_replaced_midway_is_an_error():
    class Replacing(ThreadPoolExecutor):
        def submit(self, function, *arguments):
            future = super().submit(function, *arguments)
            future.exception()
            os.utime("maps.npy", (0, 0))
            return future

    np.save("maps.npy", MAPS)
    with Replacing(1) as executor, pytest.raises(ValueError, match="the source has changed"):
        restride.convert("maps.npy", "out.zarr", chunks=(1, -1, -1), memory="1M", executor=executor)
    assert sorted(os.listdir()) == ["maps.npy", "maps.zarr"]


def test_few_tasks_are_in_flight_and_ctrl_c_withdraws_them():
    executor, full = Idle(), []

    def interrupt_when_full(done, total):
        if len(executor.futures) >= Submitter.capacity:
            full.append(done)
        if len(full) == 3:
            signal.raise_signal(signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    options = {"chunks": 8, "executor": executor, "progress": interrupt_when_full}
    try:
        with pytest.raises(KeyboardInterrupt):
            # Half a terabyte, in hundreds of millions of chunks.
            restride.convert("maps.zarr", "out.zarr", ("tile", (100_000, 1, 1)), **options)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert len(executor.futures) == Submitter.capacity
    assert all(future.cancelled() for future in executor.futures)
    assert os.listdir() == ["maps.zarr"]


def test_a_task_that_fails_leaves_the_old_store():
    restride.convert(MAPS[0], "out.zarr")
    os.truncate("maps.zarr/c/30/0/0", 5)
    with Twice() as executor, pytest.raises(ValueError, match="chunk `c/30/0/0`"):
        restride.convert("maps.zarr", "out.zarr", executor=executor, overwrite=True, **TO_SERIES)
    assert sorted(os.listdir()) == ["maps.zarr", "out.zarr"]
    assert_same(load("out.zarr"), MAPS[0])


def test_a_worker_without_the_shared_storage_is_an_error():
    class Elsewhere(ThreadPoolExecutor):
        def submit(self, function, call, ticket):
            return super().submit(function, call, ticket.replace(b".restride-", b"missing"))

    with Elsewhere(1) as executor, pytest.raises(OSError, match="cannot see.*shared storage"):
        restride.convert("maps.zarr", "out.zarr", ("flip", 1), executor=executor)
    assert os.listdir() == ["maps.zarr"]


@pytest.mark.parametrize(
    ("source", "target", "options", "error", "cause"),
    [
        ("maps.zarr", "out.npy", {}, ValueError, "must be a Zarr store.*not npy"),
        (MAPS, "out.zarr", {}, ValueError, "must be paths"),
        ("maps.zarr", np.empty_like(MAPS), {}, ValueError, "must be paths"),
        ("-", "out.zarr", {}, ValueError, "cannot share a pipe"),
        ("pipe", "out.zarr", {}, ValueError, "pipe: .*cannot share a pipe"),
        ("in.npz", "out.zarr", {}, ValueError, "from start to end"),
        ("maps.zarr", "out.zarr", {"temp_dir": "."}, ValueError, "temp_dir= must be left out"),
        ("maps.zarr", "out.zarr", {"executor": 4}, TypeError, "get_executor.*not int"),
    ],
)
def test_what_workers_cannot_share_is_refused(source, target, options, error, cause):
    np.savez("in.npz", [1])
    os.mkfifo("pipe")
    executor = Idle()
    with pytest.raises(error, match=cause):
        restride.convert(source, target, **{"executor": executor, **options})
    assert not executor.futures and sorted(os.listdir()) == ["in.npz", "maps.zarr", "pipe"]


def test_a_store_that_loses_a_chunk_meanwhile_is_an_error():
    class Deleting(ThreadPoolExecutor):
        def submit(self, *arguments):
            shutil.rmtree("maps.zarr/c/30", ignore_errors=True)
            return super().submit(*arguments)

    with Deleting(1) as executor, pytest.raises(OSError, match="maps.zarr: it was changed"):
        restride.convert("maps.zarr", "new.zarr", ("flip", 1), executor=executor)
    assert not os.path.exists("new.zarr")


def test_workers_write_the_finest_level_of_an_image():
    items = np.random.default_rng(0).integers(200, size=(40, 2, 30), dtype="u1")
    np.save("in.npy", items)
    options = {"dims": ["y", "c", "x"], "spacing": {"y": "2um", "x": 3}, "pyramid": True}
    options["chunks"] = {"y": 16, "x": 16}
    restride.convert("in.npy", "alone.ome.zarr", **options)
    with ThreadPoolExecutor(2) as executor:
        restride.convert("in.npy", "shared.ome.zarr", executor=executor, **options)
    for level, shape in enumerate([(2, 40, 30), (2, 20, 15), (2, 10, 8)]):
        assert_same(load(f"shared.ome.zarr/{level}"), load(f"alone.ome.zarr/{level}"))
        assert load(f"shared.ome.zarr/{level}").shape == shape
    assert_same(load("shared.ome.zarr/0"), items.swapaxes(0, 1))
