"""Strings of any length, which are read ahead and given the length of the longest."""

import math

import numpy as np

from .model import Request, Source, Unreadable

# What Python needs for a string beside its letters.
_STRING_BYTES = 64
_STRINGS_AT_ONCE = 1024


def load_text(source: Source, request: Request) -> Source:
    """Leaves a source of another type as it is."""
    if source.dtype.kind not in "OT":
        return source
    count, longest = math.prod(source.shape), 1
    strings: list[str] = []

    def check_room() -> None:
        if count * (_STRING_BYTES + 4 * longest) > request.room:
            raise Unreadable("its text must fit in a quarter of the budget: raise memory=")

    check_room()
    rows = max(_STRINGS_AT_ONCE // max(math.prod(source.shape[1:]), 1), *(source.chunks or [1])[:1])
    starts = range(0, source.shape[0], rows) if source.shape else None
    for key in [...] if starts is None else [(slice(at, at + rows),) for at in starts]:
        for entry in np.asarray(source.get(key), object).flat:
            strings.append(_string(entry))
            longest = max(longest, len(strings[-1]))
        check_room()
    source.hold(np.array(strings, f"<U{longest}").reshape(source.shape), request)
    source.is_text, source.fill = True, None
    if source.marker is not None and len(str(source.marker)) > longest:
        source.marker = None
    return source


def _string(entry: object) -> str:
    try:
        text = entry.decode() if isinstance(entry, bytes) else entry
    except UnicodeDecodeError:
        raise Unreadable("it holds bytes of any length that are not UTF-8") from None
    if not isinstance(text, str):
        raise Unreadable(f"it holds Python objects other than text: a {type(text).__name__}")
    if text.endswith("\0"):
        raise Unreadable("it holds a string that ends in a zero, which NumPy would cut off")
    return text
