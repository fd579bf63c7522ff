"""Random sources, checks of results, and calls of C libraries into a ready destination."""

import ctypes
from typing import Any

import numpy as np

import restride

from .contest import Call
from .results import PLAIN_COPY, SUBJECT
from .workloads import Array, Shape

# No result holds this byte everywhere, so a call that writes nothing is caught.
STALE_BYTE = 0xAA


def random_items(shape: Shape | int, dtype: Any) -> Array:
    """Each byte is below 64, so that no float is a NaN."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw: Array = np.random.PCG64(0).random_raw(size // 8 + 1).view(np.uint8)[:size]
    raw &= 63
    return np.asarray(raw.view(dtype).reshape(shape))


def have_same_bytes(a: Array, b: Array) -> bool:
    """Both are dense. Comparing whole words takes a fraction of the time."""
    word = "u1" if (a.nbytes | b.nbytes) % 8 else "u8"
    return np.array_equal(a.reshape(-1).view(word), b.reshape(-1).view(word))


def load_library(name: str, advice: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(name)
    except OSError as error:
        raise SystemExit(f"error: {error}: {advice}") from None


def calls_into(
    expected: Array, names: dict[str, Any], ours: str, peer: str, theirs: list[str]
) -> list[Call]:
    """Each call must fill `names["out"]` with the expected items."""
    names = {**names, "np": np, "restride": restride}
    names["expected"] = np.ascontiguousarray(expected).view(np.uint8)
    names["out_bytes"] = names["out"].view(np.uint8)
    calls = [Call(SUBJECT, ours, names), *(Call(peer, code, names) for code in theirs)]
    for call in calls:
        names["out_bytes"].fill(STALE_BYTE)
        call.run()
        if not have_same_bytes(names["out_bytes"], names["expected"]):
            raise SystemExit(f"error: {call.library} gave a wrong result for {call.code}")
    return [*calls, Call(PLAIN_COPY, "np.copyto(out_bytes, expected)", names)]
