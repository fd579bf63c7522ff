"""Threads, `fork` and pickling."""

import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from arrays import assert_same

import restride

# Large enough for several threads.
LARGE = np.arange(1 << 22, dtype="u4").reshape(2048, 2048)


def copy_on_threads():
    assert_same(restride.transpose(LARGE, threads=2), LARGE.T)
    assert_same(restride.repeat(LARGE, [1] * 2048, 0, threads=2), LARGE)


def test_threads_after_fork():
    assert "2" in restride.explain(LARGE.T, threads=2).splitlines()[-1]
    copy_on_threads()
    child = multiprocessing.get_context("fork").Process(target=copy_on_threads, daemon=True)
    child.start()
    child.join(timeout=600)  # Only so that a hang ends as a failure.
    assert child.exitcode == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda out: restride.transpose(LARGE, out=out),
        lambda out: restride.repeat(LARGE, [1] * 2048, 0, out=out),
    ],
)
def test_a_large_copy_releases_the_gil(call):
    """With no switching by the clock, the other thread runs only if the call lets it."""
    out, go, ran = np.empty_like(LARGE), threading.Event(), []
    call(out)
    other = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert any(call(out) is out and ran for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_calls_from_many_threads():
    def check(nth):
        x = LARGE[nth : nth + 300, :300]
        assert_same(restride.rearrange(x, f"a{nth} b -> b a{nth}"), x.T)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, range(32)))


@pytest.mark.parametrize("name", restride.__all__)
def test_public_names_pickle(name):
    item = getattr(restride, name)
    assert pickle.loads(pickle.dumps(item)) is item


def test_patterns_and_errors_pickle():
    pattern = restride.Pattern("(a b) -> b a", a=2)
    assert pickle.loads(pickle.dumps(pattern)) == pattern
    for axes in ([2**63 - 1], [5]):
        with pytest.raises(ValueError) as caught:
            restride.transpose(restride.tile([1, 2], axes), axes)
        assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def run_python(program, **variables):
    return subprocess.run(
        [sys.executable, "-c", f"import numpy as np, os, restride\n{program}"],
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )


def test_a_bad_thread_setting_is_named_once_and_ignored_at_every_size():
    program = "for n in (2, 3000): assert restride.transpose(np.ones((n, n), 'f4')).all()"
    outcome = run_python(program, RESTRIDE_NUM_THREADS="abc")
    assert outcome.returncode == 0, outcome.stderr
    assert outcome.stderr.count("RuntimeWarning: RESTRIDE_NUM_THREADS") == 1


ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="affinity and RLIMIT_AS are Linux's")
AFFINITY = """
def check():
    cores = len(os.sched_getaffinity(0))
    assert restride.explain(large) == restride.explain(large, threads=cores), cores

large, (first, second, *_) = np.ones((3000, 3000), "f4").T, os.sched_getaffinity(0)
assert restride.explain(large, threads=1) != restride.explain(large, threads=2)
for cores in ({first}, {first, second}):
    os.sched_setaffinity(0, cores)
    check()
if os.fork() == 0:
    os.sched_setaffinity(0, {second})
    check()
    os._exit(0)
assert os.wait()[1] == 0
"""


@ON_LINUX
def test_the_thread_count_follows_the_affinity():
    outcome = run_python(AFFINITY, RESTRIDE_NUM_THREADS="")
    assert outcome.returncode == 0, outcome.stderr


# The limit leaves the process `room` more bytes of address space.
WITH_ROOM = """
import resource

def limit(room):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + room, resource.RLIM_INFINITY))
"""


@ON_LINUX
def test_running_out_of_memory_is_an_exception():
    program = """
x = np.ones([2] * 8 + [5] * 6).T
out = np.zeros(x.shape)
limit(200_000)
try:
    assert restride.copy(x, out, threads=7).all()
except MemoryError:
    pass
"""
    outcome = run_python(WITH_ROOM + program)
    assert outcome.returncode == 0, outcome.stderr


@pytest.mark.parametrize(
    "call",
    [
        "restride.repeat(a[:2], [10**7] * 2, out=a, threads=1); assert a.sum() == 10**7",
        "restride.copy(a[::2], out=a[1::2], threads=1); assert a[:3].tolist() == [1, 1, 0]",
        "restride.copy(a[:-1], out=a[1:], threads=1); assert a[:3].tolist() == [1, 1, 0]",
    ],
    ids=["repeat", "interleaved", "shift"],
)
@ON_LINUX
def test_a_copy_within_one_array_takes_no_needless_temporary(call):
    program = f"a = np.zeros(2 * 10**7, 'u1'); a[0] = 1; limit(4_000_000); {call}"
    outcome = run_python(WITH_ROOM + program)
    assert outcome.returncode == 0, outcome.stderr


def test_calls_leak_no_references():
    x, out, counts = np.zeros((2, 2), "i4,i4"), np.zeros((2, 2), "i4,i4"), np.array([1, 1])

    def references():
        return [sys.getrefcount(item) for item in (x, out, counts, x.dtype)]

    counts_so_far = []
    for _ in range(10):
        restride.repeat(restride.view(x).flip(0), counts, 0, out=out)
        restride.rearrange(x, "a b -> b a")
        restride.stack([restride.lazy(x).take(counts, 0).pad(0)[0], x[0]], out=out)
        counts_so_far.append(references())
    assert counts_so_far[0] == counts_so_far[-1]
