from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from types import EllipsisType
from typing import Any, Literal, Self, SupportsIndex, TypeAlias, TypeVar, final, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

__all__ = [
    "IS_OPTIMISED",
    "VERSION",
    "Job",
    "Pattern",
    "View",
    "build_table",
    "convert",
    "copy",
    "explain",
    "from_capsule",
    "from_new_tensor",
    "from_storage",
    "new_view",
    "rearrange",
    "rebin",
    "repeat",
    "stretch",
    "tile",
    "transpose",
    "viewed_tensor",
]

_Item = TypeVar("_Item", bound=np.generic)
_Out = TypeVar("_Out")
_Integers: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
_Sizes: TypeAlias = Mapping[str, SupportsIndex] | None
_Entry: TypeAlias = SupportsIndex | slice | EllipsisType | None
_Path: TypeAlias = str | bytes | PathLike[str] | PathLike[bytes]
_Operation: TypeAlias = str | Pattern | tuple[str, object]

VERSION: str
IS_OPTIMISED: bool

@overload
def copy(
    x: NDArray[_Item],
    out: None = None,
    *,
    order: Literal["C", "F"] = "C",
    threads: int | None = None,
) -> NDArray[_Item]: ...
@overload
def copy(
    x: object, out: None = None, *, order: Literal["C", "F"] = "C", threads: int | None = None
) -> Any: ...
@overload
def copy(
    x: object, out: _Out, *, order: Literal["C", "F"] = "C", threads: int | None = None
) -> _Out: ...
@overload
def transpose(
    x: NDArray[_Item],
    axes: _Integers | None = None,
    *,
    out: None = None,
    threads: int | None = None,
) -> NDArray[_Item]: ...
@overload
def transpose(
    x: object, axes: _Integers | None = None, *, out: None = None, threads: int | None = None
) -> Any: ...
@overload
def transpose(
    x: object, axes: _Integers | None = None, *, out: _Out, threads: int | None = None
) -> _Out: ...
@overload
def tile(
    x: NDArray[_Item], reps: _Integers, *, out: None = None, threads: int | None = None
) -> NDArray[_Item]: ...
@overload
def tile(x: object, reps: _Integers, *, out: None = None, threads: int | None = None) -> Any: ...
@overload
def tile(x: object, reps: _Integers, *, out: _Out, threads: int | None = None) -> _Out: ...
@overload
def repeat(
    x: NDArray[_Item],
    repeats: ArrayLike,
    axis: SupportsIndex | None = None,
    *,
    out: None = None,
    threads: int | None = None,
) -> NDArray[_Item]: ...
@overload
def repeat(
    x: object,
    repeats: ArrayLike,
    axis: SupportsIndex | None = None,
    *,
    out: None = None,
    threads: int | None = None,
) -> Any: ...
@overload
def repeat(
    x: object,
    repeats: ArrayLike,
    axis: SupportsIndex | None = None,
    *,
    out: _Out,
    threads: int | None = None,
) -> _Out: ...
@overload
def stretch(
    x: NDArray[_Item], factors: _Integers, *, out: None = None, threads: int | None = None
) -> NDArray[_Item]: ...
@overload
def stretch(
    x: object, factors: _Integers, *, out: None = None, threads: int | None = None
) -> Any: ...
@overload
def stretch(x: object, factors: _Integers, *, out: _Out, threads: int | None = None) -> _Out: ...
@overload
def rebin(
    x: NDArray[_Item], shape: _Integers, *, out: None = None, threads: int | None = None
) -> NDArray[_Item]: ...
@overload
def rebin(x: object, shape: _Integers, *, out: None = None, threads: int | None = None) -> Any: ...
@overload
def rebin(x: object, shape: _Integers, *, out: _Out, threads: int | None = None) -> _Out: ...
@overload
def rearrange(
    x: NDArray[_Item],
    pattern: str | Pattern,
    /,
    *,
    out: None = None,
    threads: int | None = None,
    sizes: _Sizes = None,
    **named_sizes: SupportsIndex,
) -> NDArray[_Item]: ...
@overload
def rearrange(
    x: object,
    pattern: str | Pattern,
    /,
    *,
    out: None = None,
    threads: int | None = None,
    sizes: _Sizes = None,
    **named_sizes: SupportsIndex,
) -> Any: ...
@overload
def rearrange(
    x: object,
    pattern: str | Pattern,
    /,
    *,
    out: _Out,
    threads: int | None = None,
    sizes: _Sizes = None,
    **named_sizes: SupportsIndex,
) -> _Out: ...
@overload
def convert(
    source: _Path,
    target: _Path,
    *operations: _Operation,
    order: Literal["C", "F"] = "C",
    to: Literal["npy", "raw"] | None = None,
    memory: SupportsIndex | str | None = None,
    threads: int | None = None,
    temp_dir: _Path | None = None,
    dtype: DTypeLike | None = None,
    shape: _Integers | None = None,
    offset: SupportsIndex | str | None = None,
    input_order: Literal["C", "F"] | None = None,
    progress: Callable[[int, int | None], object] | None = None,
    explain: Literal[False] = False,
) -> tuple[int, ...]: ...
@overload
def convert(
    source: _Path,
    target: _Path,
    *operations: _Operation,
    order: Literal["C", "F"] = "C",
    to: Literal["npy", "raw"] | None = None,
    memory: SupportsIndex | str | None = None,
    threads: int | None = None,
    temp_dir: _Path | None = None,
    dtype: DTypeLike | None = None,
    shape: _Integers | None = None,
    offset: SupportsIndex | str | None = None,
    input_order: Literal["C", "F"] | None = None,
    progress: Callable[[int, int | None], object] | None = None,
    explain: Literal[True],
) -> str: ...

@final
class Pattern:
    def __new__(
        cls, pattern: str | Pattern, /, sizes: _Sizes = None, **named_sizes: SupportsIndex
    ) -> Self: ...
    def inverse(self, input_shape: _Integers) -> Pattern: ...
    @property
    def sizes(self) -> dict[str, int]: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class View:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def ndim(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def writeable(self) -> bool: ...
    def __len__(self) -> int: ...
    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> NDArray[Any]: ...
    def __getitem__(self, key: _Entry | tuple[_Entry, ...], /) -> View: ...
    def crop(self, axis: SupportsIndex, skip: SupportsIndex, keep: SupportsIndex) -> View: ...
    def subsample(self, axis: SupportsIndex, stride: SupportsIndex) -> View: ...
    def flip(self, axis: SupportsIndex) -> View: ...
    def replicate(self, axis: SupportsIndex, size: SupportsIndex) -> View: ...
    def swap_indices(
        self, first: SupportsIndex, second: SupportsIndex, count: SupportsIndex = 1
    ) -> View: ...
    def flip_indices(self, first: SupportsIndex, last: SupportsIndex) -> View: ...
    def select(self, axes: _Integers, indices: _Integers) -> View: ...
    def diagonal(self, along: SupportsIndex, across: SupportsIndex) -> View: ...
    def chop(self, axis: SupportsIndex, length: SupportsIndex, onto: SupportsIndex) -> View: ...
    def windows(
        self, axis: SupportsIndex, length: SupportsIndex, stride: SupportsIndex = 1
    ) -> View: ...
    def permute(self, *axes: _Integers) -> View: ...
    def transpose(self, *axes: _Integers) -> View: ...
    def insert_axis(self, axis: SupportsIndex) -> View: ...
    def remove_axis(self, axis: SupportsIndex) -> View: ...
    def broadcast(self, *shape: _Integers) -> View: ...
    def reshape(self, *shape: _Integers) -> View: ...
    def rearrange(
        self, pattern: str | Pattern, /, *, sizes: _Sizes = None, **named_sizes: SupportsIndex
    ) -> View: ...

@final
class Job:
    @property
    def name(self) -> str: ...
    @property
    def threads(self) -> int | None: ...
    @property
    def is_fortran(self) -> bool: ...
    @property
    def counts(self) -> NDArray[Any] | None: ...
    def run(self, x: NDArray[Any], out: NDArray[Any] | None = None) -> NDArray[Any]: ...

def build_table(x: NDArray[Any]) -> tuple[int, object]: ...
def explain(x: NDArray[Any], out: NDArray[Any] | None, order: str, threads: int | None) -> str: ...
def from_capsule(function: str, capsule: object) -> NDArray[Any]: ...
def from_new_tensor(
    tensor: object, shape: _Integers, dtype: np.dtype[Any], is_fortran: bool
) -> NDArray[Any]: ...
def from_storage(
    function: str,
    owner: object,
    place: tuple[int, int, int],
    shape: _Integers,
    steps: _Integers,
    dtype: np.dtype[Any],
) -> NDArray[Any]: ...
def new_view(x: NDArray[Any], tensor: object) -> View: ...
def viewed_tensor(view: View) -> Any: ...
