"""Attributes as the JSON that Zarr holds."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np


def json_text(attributes: Mapping[Any, Any], needs_all: bool) -> str | None:
    """One that JSON cannot hold is an error if the target `needs_all`, and is left out if not."""
    entries = []
    for name, value in attributes.items():
        try:
            entries.append(f"{json.dumps(str(name))}: {json.dumps(value, default=_plain)}")
        except (TypeError, ValueError) as error:
            if needs_all:
                raise TypeError(
                    f"convert: Zarr cannot hold the attribute {name!r}: {error}. Delete it, or "
                    "make it text"
                ) from None
    return "{" + ", ".join(entries) + "}" if entries else None


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in "mM":
            return value.astype(str).tolist()
        # Python has no number for a long double.
        return (value.astype(float) if value.dtype.kind == "f" else value).tolist()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, complex):
        return [value.real, value.imag]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    raise TypeError(f"it is a {type(value).__name__}")
