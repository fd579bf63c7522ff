"""Threads, `fork` and pickling."""

import multiprocessing
import pickle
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


def test_a_bad_thread_setting_is_named(monkeypatch):
    monkeypatch.setenv("RESTRIDE_NUM_THREADS", "many")
    with pytest.raises(ValueError, match="RESTRIDE_NUM_THREADS"):
        restride.transpose(LARGE)


def test_calls_leak_no_references():
    x, out, counts = np.zeros((2, 2), "i4,i4"), np.zeros((2, 2), "i4,i4"), np.array([1, 1])

    def references():
        return [sys.getrefcount(item) for item in (x, out, counts, x.dtype)]

    before = references()
    for _ in range(10):
        restride.repeat(restride.view(x).flip(0), counts, 0, out=out)
        restride.rearrange(x, "a b -> b a")
    assert references() == before
