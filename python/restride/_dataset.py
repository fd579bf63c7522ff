"""Files as mappings of lazy arrays."""

import copy
import json
import os
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from typing import Any, Literal, NoReturn, Self, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._kinds import is_tensor

# Stands for an array of the file that has not been asked for, and may be one that cannot be read.
UNTOUCHED = object()


class Dataset(MutableMapping[str, Any]):
    """Arrays by their names, from `restride.open`. `convert` writes them as they then are.

    Each array of the file is a `Lazy`. Any array that `convert` takes may be put in: one of NumPy
    or PyTorch becomes a `Lazy` too. `attrs` is a dict of the root group's attributes, or of the
    metadata of safetensors. Changing any of this changes no file.

    >>> arrays = restride.Dataset({"ramp": np.arange(3)}, attrs={"author": "me"})
    >>> arrays["backwards"] = arrays["ramp"][::-1]
    >>> restride.convert(arrays, "ramps.safetensors")
    {'ramp': (3,), 'backwards': (3,)}
    """

    def __init__(
        self, arrays: Mapping[str, Any] | None = None, attrs: Mapping[str, Any] | None = None
    ) -> None:
        self._file: _native.OpenFile | None = None
        self._arrays: dict[str, Any] = {}
        self.attrs: dict[str, Any] = dict(attrs or {})
        self.update(arrays or {})

    def __getitem__(self, name: str) -> Any:
        array = self._arrays[name]
        if array is UNTOUCHED and self._file is not None:
            return self._file.array(name)
        return array

    def __setitem__(self, name: str, array: Any) -> None:
        if not isinstance(name, str):
            raise TypeError(f"the name of an array is text, not {type(name).__name__}")
        is_bare = type(array) is np.ndarray and not array.dtype.hasobject or is_tensor(array)
        self._arrays[name] = _native.lazy(array) if is_bare else array

    def __delitem__(self, name: str) -> None:
        del self._arrays[name]

    def __contains__(self, name: object) -> bool:
        return name in self._arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def clear(self) -> None:
        """Removes every array, even one that cannot be read.

        >>> restride.Dataset({"x": np.arange(3)}).clear()
        """
        self._arrays.clear()

    def copy(self) -> Self:
        """Another mapping of the same arrays, from the same file.

        >>> restride.Dataset({"x": np.arange(3)}).copy()
        <restride.Dataset of 'x'>
        """
        other = type(self)(attrs=copy.deepcopy(self.attrs))
        other._file, other._arrays = self._file, self._arrays.copy()
        return other

    __copy__ = copy

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        raise TypeError("a Dataset is no array: take one of its arrays by name")

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Dataset cannot be pickled: pass the path, and open it in each process")

    def __repr__(self) -> str:
        shown = ", ".join(map(repr, list(self._arrays)[:8]))
        more = f" and {len(self) - 8} more" if len(self) > 8 else ""
        return f"<restride.Dataset of {shown or 'no arrays'}{more}>"


def open(
    file: str | bytes | os.PathLike[str] | os.PathLike[bytes],
    *,
    dims: str | Iterable[str] | None = None,
    unscaled: bool = False,
    dtype: DTypeLike | None = None,
    shape: SupportsIndex | Iterable[SupportsIndex] | None = None,
    offset: SupportsIndex | str | None = None,
    input_order: Literal["C", "F"] | None = None,
    ignore_rest: bool = False,
) -> Dataset:
    """The arrays of a file or a folder of any format, each as a `Lazy`. Only headers are read.

    `copy` reads the part of an array that it needs, and gives what a `.npy` file would hold: packed
    numbers are float64, unless `unscaled`. `convert` writes one array, or a mapping of them, in
    bounded memory. Both fail if the file has changed since. No file is held open, so there is
    nothing to close. An array with no name is called "arr_0", or "image" in TIFF and NIfTI. The
    keywords are those of `convert`.

    >>> np.savez("pair.npz", x=np.arange(6).reshape(2, 3), y=np.arange(3))
    >>> pair = restride.open("pair.npz")
    >>> restride.stack([pair["x"][1, ::-1], pair["y"]])
    array([[5, 4, 3],
           [0, 1, 2]])
    """
    opened = _native.OpenFile(file, dims, unscaled, dtype, shape, offset, input_order, ignore_rest)
    dataset = Dataset(attrs=json.loads(opened.attributes))
    dataset._file, dataset._arrays = opened, dict.fromkeys(opened.names, UNTOUCHED)
    return dataset
