from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from os import PathLike
from types import EllipsisType
from typing import (
    Any,
    Literal,
    Protocol,
    Self,
    SupportsIndex,
    TypeAlias,
    TypeVar,
    final,
    overload,
    type_check_only,
)

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._labelled import LabelledLazy

__all__ = [
    "IS_OPTIMISED",
    "VERSION",
    "FileArray",
    "Job",
    "Lazy",
    "OpenFile",
    "Pattern",
    "View",
    "astype",
    "build_table",
    "cgroup_limit",
    "concatenate",
    "convert",
    "copy",
    "free_kept_memory",
    "from_capsule",
    "from_new_tensor",
    "from_storage",
    "info",
    "kept_memory",
    "know_plain_tensors",
    "know_storages",
    "know_tensors",
    "lazy",
    "new_source",
    "new_view",
    "pad",
    "permute_memory",
    "prepare",
    "rearrange",
    "rebin",
    "relabel_capsule",
    "renew_tensor",
    "repeat",
    "roll",
    "show",
    "stack",
    "stack_list",
    "stretch",
    "take",
    "tile",
    "transpose",
    "viewed_tensor",
]

_Item = TypeVar("_Item", bound=np.generic)
_Out = TypeVar("_Out")
_Integers: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
# For an xarray `DataArray`, the name of a dimension stands for its number.
_Axis: TypeAlias = SupportsIndex | str
_PerAxis: TypeAlias = _Integers | Mapping[str, SupportsIndex]
_Sizes: TypeAlias = Mapping[str, SupportsIndex] | None
_Entry: TypeAlias = SupportsIndex | slice | EllipsisType | None
_Widths: TypeAlias = ArrayLike | Mapping[Any, int | tuple[int, int]]
_Mode: TypeAlias = Literal["constant", "edge", "reflect", "symmetric", "wrap"]
_Bounds: TypeAlias = Literal["raise", "wrap", "clip"]
_Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
_Factor: TypeAlias = ArrayLike | None
_Path: TypeAlias = str | bytes | PathLike[str] | PathLike[bytes]
_Format: TypeAlias = Literal["npy", "raw", "npz", "safetensors", "checkpoint", "zarr", "nifti"]
_Names: TypeAlias = str | Iterable[str]
_Operation: TypeAlias = str | Pattern | tuple[str, *tuple[object, ...]]

@type_check_only
class _Labelled(Protocol):
    """A `DataArray` or a `Variable` of xarray, which need not be installed."""

    @property
    def dims(self) -> tuple[Hashable, ...]: ...
    @property
    def encoding(self) -> Any: ...

_WithLabels: TypeAlias = _Labelled | LabelledLazy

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
    x: object,
    axes: _Integers | Iterable[Hashable] | None = None,
    *,
    out: None = None,
    threads: int | None = None,
) -> Any: ...
@overload
def transpose(
    x: object,
    axes: _Integers | Iterable[Hashable] | None = None,
    *,
    out: _Out,
    threads: int | None = None,
) -> _Out: ...
@overload
def tile(
    x: NDArray[_Item], reps: _PerAxis, *, out: None = None, threads: int | None = None
) -> NDArray[_Item]: ...
@overload
def tile(x: object, reps: _PerAxis, *, out: None = None, threads: int | None = None) -> Any: ...
@overload
def tile(x: object, reps: _PerAxis, *, out: _Out, threads: int | None = None) -> _Out: ...
@overload
def repeat(
    x: NDArray[_Item],
    repeats: ArrayLike | Pattern,
    axis: _Axis | None = None,
    *,
    out: None = None,
    threads: int | None = None,
    sizes: _Sizes = None,
    **named_sizes: SupportsIndex,
) -> NDArray[_Item]: ...
@overload
def repeat(
    x: object,
    repeats: ArrayLike | Pattern,
    axis: _Axis | None = None,
    *,
    out: None = None,
    threads: int | None = None,
    sizes: _Sizes = None,
    **named_sizes: SupportsIndex,
) -> Any: ...
@overload
def repeat(
    x: object,
    repeats: ArrayLike | Pattern,
    axis: _Axis | None = None,
    *,
    out: _Out,
    threads: int | None = None,
    sizes: _Sizes = None,
    **named_sizes: SupportsIndex,
) -> _Out: ...
@overload
def stretch(
    x: NDArray[_Item], factors: _PerAxis, *, out: None = None, threads: int | None = None
) -> NDArray[_Item]: ...
@overload
def stretch(
    x: object, factors: _PerAxis, *, out: None = None, threads: int | None = None
) -> Any: ...
@overload
def stretch(x: object, factors: _PerAxis, *, out: _Out, threads: int | None = None) -> _Out: ...
@overload
def rebin(
    x: NDArray[_Item], shape: _PerAxis, *, out: None = None, threads: int | None = None
) -> NDArray[_Item]: ...
@overload
def rebin(x: object, shape: _PerAxis, *, out: None = None, threads: int | None = None) -> Any: ...
@overload
def rebin(x: object, shape: _PerAxis, *, out: _Out, threads: int | None = None) -> _Out: ...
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
def astype(
    x: object,
    dtype: object,
    *,
    scale: _Factor = None,
    bias: _Factor = None,
    saturate: bool = False,
    out: None = None,
    threads: int | None = None,
) -> Any: ...
@overload
def astype(
    x: object,
    dtype: object,
    *,
    scale: _Factor = None,
    bias: _Factor = None,
    saturate: bool = False,
    out: _Out,
    threads: int | None = None,
) -> _Out: ...
@overload
def pad(
    x: NDArray[_Item],
    pad_width: _Widths,
    mode: _Mode = "constant",
    *,
    constant_values: ArrayLike = 0,
    reflect_type: Literal["even"] = "even",
    fill: ArrayLike | None = None,
    out: None = None,
    threads: int | None = None,
) -> NDArray[_Item]: ...
@overload
def pad(
    x: object,
    pad_width: _Widths,
    mode: _Mode = "constant",
    *,
    constant_values: ArrayLike = 0,
    reflect_type: Literal["even"] = "even",
    fill: ArrayLike | None = None,
    out: None = None,
    threads: int | None = None,
) -> Any: ...
@overload
def pad(
    x: object,
    pad_width: _Widths,
    mode: _Mode = "constant",
    *,
    constant_values: ArrayLike = 0,
    reflect_type: Literal["even"] = "even",
    fill: ArrayLike | None = None,
    out: _Out,
    threads: int | None = None,
) -> _Out: ...
@overload
def roll(
    x: NDArray[_Item],
    shift: _PerAxis,
    axis: _Axis | Iterable[_Axis] | None = None,
    *,
    out: None = None,
    threads: int | None = None,
) -> NDArray[_Item]: ...
@overload
def roll(
    x: object,
    shift: _PerAxis,
    axis: _Axis | Iterable[_Axis] | None = None,
    *,
    out: None = None,
    threads: int | None = None,
) -> Any: ...
@overload
def roll(
    x: object,
    shift: _PerAxis,
    axis: _Axis | Iterable[_Axis] | None = None,
    *,
    out: _Out,
    threads: int | None = None,
) -> _Out: ...
@overload
def take(
    x: NDArray[_Item],
    indices: ArrayLike,
    axis: _Axis | None = None,
    out: None = None,
    mode: _Bounds = "raise",
    *,
    threads: int | None = None,
) -> NDArray[_Item]: ...
@overload
def take(
    x: object,
    indices: ArrayLike,
    axis: _Axis | None = None,
    out: object = None,
    mode: _Bounds = "raise",
    *,
    threads: int | None = None,
) -> Any: ...
@overload
def stack(
    arrays: Sequence[NDArray[_Item]],
    axis: _Axis = 0,
    out: None = None,
    *,
    dtype: None = None,
    casting: _Casting = "same_kind",
    pad: object = None,
    threads: int | None = None,
) -> NDArray[_Item]: ...
@overload
def stack(
    arrays: object,
    axis: _Axis = 0,
    out: object = None,
    *,
    dtype: object = None,
    casting: _Casting = "same_kind",
    pad: object = None,
    threads: int | None = None,
) -> Any: ...
@overload
def concatenate(
    arrays: Sequence[NDArray[_Item]],
    axis: _Axis | None = 0,
    out: None = None,
    *,
    dtype: None = None,
    casting: _Casting = "same_kind",
    threads: int | None = None,
) -> NDArray[_Item]: ...
@overload
def concatenate(
    arrays: object,
    axis: _Axis | None = 0,
    out: object = None,
    *,
    dtype: object = None,
    casting: _Casting = "same_kind",
    threads: int | None = None,
) -> Any: ...
@overload
def lazy(x: _WithLabels | Sequence[_WithLabels]) -> LabelledLazy: ...  # type: ignore[overload-overlap]
@overload
def lazy(x: object) -> Lazy: ...
@overload
def convert(
    source: _Path | object,
    target: _Path | object,
    *operations: _Operation,
    order: Literal["C", "F"] | None = None,
    to: _Format | None = None,
    memory: SupportsIndex | str | None = None,
    threads: int | None = None,
    temp_dir: _Path | None = None,
    array: str | None = None,
    unscaled: bool = False,
    dtype: DTypeLike | None = None,
    shape: _Integers | None = None,
    offset: SupportsIndex | str | None = None,
    input_order: Literal["C", "F"] | None = None,
    ignore_rest: bool = False,
    dims: _Names | None = None,
    each: None = None,
    keep: _Names | None = None,
    drop: _Names | None = None,
    rename: dict[str, str] | None = None,
    chunks: _PerAxis | None = None,
    shards: _PerAxis | None = None,
    max_shard_size: int | str | None = None,
    compress: str | bool | None = None,
    zarr_version: Literal[2, 3] | None = None,
    spacing: dict[str, float | str] | None = None,
    pyramid: bool = False,
    overwrite: bool = False,
    as_listed: bool = False,
    executor: Executor | None = None,
    progress: Callable[[int, int | None], object] | None = None,
    explain: Literal[False] = False,
) -> Any: ...  # A shape, or a dict of them if the source turns out to have several arrays.
@overload
def convert(
    source: _Path | object,
    target: _Path | object,
    *operations: _Operation,
    order: Literal["C", "F"] | None = None,
    to: _Format | None = None,
    memory: SupportsIndex | str | None = None,
    threads: int | None = None,
    temp_dir: _Path | None = None,
    array: str | None = None,
    unscaled: bool = False,
    dtype: DTypeLike | None = None,
    shape: _Integers | None = None,
    offset: SupportsIndex | str | None = None,
    input_order: Literal["C", "F"] | None = None,
    ignore_rest: bool = False,
    dims: _Names | None = None,
    each: _Names,
    keep: _Names | None = None,
    drop: _Names | None = None,
    rename: dict[str, str] | None = None,
    chunks: _PerAxis | None = None,
    shards: _PerAxis | None = None,
    max_shard_size: int | str | None = None,
    compress: str | bool | None = None,
    zarr_version: Literal[2, 3] | None = None,
    spacing: dict[str, float | str] | None = None,
    pyramid: bool = False,
    overwrite: bool = False,
    as_listed: bool = False,
    executor: Executor | None = None,
    progress: Callable[[int, int | None], object] | None = None,
    explain: Literal[False] = False,
) -> dict[str, tuple[int, ...]]: ...
@overload
def convert(
    source: _Path | object,
    target: _Path | object,
    *operations: _Operation,
    order: Literal["C", "F"] | None = None,
    to: _Format | None = None,
    memory: SupportsIndex | str | None = None,
    threads: int | None = None,
    temp_dir: _Path | None = None,
    array: str | None = None,
    unscaled: bool = False,
    dtype: DTypeLike | None = None,
    shape: _Integers | None = None,
    offset: SupportsIndex | str | None = None,
    input_order: Literal["C", "F"] | None = None,
    ignore_rest: bool = False,
    dims: _Names | None = None,
    each: _Names | None = None,
    keep: _Names | None = None,
    drop: _Names | None = None,
    rename: dict[str, str] | None = None,
    chunks: _PerAxis | None = None,
    shards: _PerAxis | None = None,
    max_shard_size: int | str | None = None,
    compress: str | bool | None = None,
    zarr_version: Literal[2, 3] | None = None,
    spacing: dict[str, float | str] | None = None,
    pyramid: bool = False,
    overwrite: bool = False,
    as_listed: bool = False,
    executor: Executor | None = None,
    progress: Callable[[int, int | None], object] | None = None,
    explain: Literal[True],
) -> str: ...
def info(
    file: _Path,
    *,
    array: str | None = None,
    dims: _Names | None = None,
    unscaled: bool = False,
    dtype: DTypeLike | None = None,
    shape: _Integers | None = None,
    offset: SupportsIndex | str | None = None,
    input_order: Literal["C", "F"] | None = None,
    ignore_rest: bool = False,
) -> list[dict[str, Any]]: ...
def show(
    file: _Path,
    key: object = None,
    *,
    picture: _Path | None = None,
    array: str | None = None,
    dims: _Names | None = None,
    unscaled: bool = False,
    dtype: DTypeLike | None = None,
    shape: _Integers | None = None,
    offset: SupportsIndex | str | None = None,
    input_order: Literal["C", "F"] | None = None,
    ignore_rest: bool = False,
) -> str | None: ...

@final
class Pattern:
    def __new__(
        cls, pattern: str | Pattern, /, sizes: _Sizes = None, **named_sizes: SupportsIndex
    ) -> Self: ...
    def inverse(self, input_shape: _Integers) -> Pattern: ...
    @property
    def sizes(self) -> dict[str, int]: ...
    @property
    def _text(self) -> str: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@type_check_only
class _Rearranged:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def ndim(self) -> int: ...
    @property
    def size(self) -> int: ...
    def __len__(self) -> int: ...
    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> NDArray[Any]: ...
    def __getitem__(self, key: _Entry | tuple[_Entry, ...], /) -> Self: ...
    def crop(self, axis: SupportsIndex, skip: SupportsIndex, keep: SupportsIndex) -> Self: ...
    def subsample(self, axis: SupportsIndex, stride: SupportsIndex) -> Self: ...
    def flip(self, axis: SupportsIndex) -> Self: ...
    def replicate(self, axis: SupportsIndex, size: SupportsIndex) -> Self: ...
    def swap_indices(
        self, first: SupportsIndex, second: SupportsIndex, count: SupportsIndex = 1
    ) -> Self: ...
    def flip_indices(self, first: SupportsIndex, last: SupportsIndex) -> Self: ...
    def select(self, axes: _Integers, indices: _Integers) -> Self: ...
    def diagonal(self, along: SupportsIndex, across: SupportsIndex) -> Self: ...
    def offset_diagonal(
        self, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1
    ) -> Self: ...
    def chop(self, axis: SupportsIndex, length: SupportsIndex, onto: SupportsIndex) -> Self: ...
    def windows(
        self, axis: SupportsIndex, length: SupportsIndex, stride: SupportsIndex = 1
    ) -> Self: ...
    def permute(self, *axes: _Integers) -> Self: ...
    def transpose(self, *axes: _Integers) -> Self: ...
    def insert_axis(self, axis: SupportsIndex) -> Self: ...
    def remove_axis(self, axis: SupportsIndex) -> Self: ...
    def broadcast(self, *shape: _Integers) -> Self: ...
    def reshape(self, *shape: _Integers) -> Self: ...
    def rearrange(
        self, pattern: str | Pattern, /, *, sizes: _Sizes = None, **named_sizes: SupportsIndex
    ) -> Self: ...

@final
class View(_Rearranged):
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def writeable(self) -> bool: ...
    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

@final
class Lazy(_Rearranged):
    @property
    def dtype(self) -> Any: ...
    def tile(self, reps: _Integers) -> Lazy: ...
    def stretch(self, factors: _Integers) -> Lazy: ...
    def rebin(self, shape: _Integers) -> Lazy: ...
    def repeat(
        self,
        repeats: ArrayLike | Pattern,
        axis: SupportsIndex | None = None,
        *,
        sizes: _Sizes = None,
        **named_sizes: SupportsIndex,
    ) -> Lazy: ...
    def astype(
        self, dtype: object, *, scale: _Factor = None, bias: _Factor = None, saturate: bool = False
    ) -> Lazy: ...
    def pad(
        self,
        pad_width: _Widths,
        mode: _Mode = "constant",
        *,
        constant_values: ArrayLike = 0,
        reflect_type: Literal["even"] = "even",
        fill: ArrayLike | None = None,
    ) -> Lazy: ...
    def roll(self, shift: _Integers, axis: _Integers | None = None) -> Lazy: ...
    def take(
        self, indices: ArrayLike, axis: SupportsIndex | None = None, *, mode: _Bounds = "raise"
    ) -> Lazy: ...
    @overload
    @staticmethod
    def stack(  # type: ignore[overload-overlap]
        arrays: Iterable[_WithLabels],
        axis: _Axis = 0,
        *,
        dtype: object = None,
        casting: _Casting = "same_kind",
    ) -> LabelledLazy: ...
    @overload
    @staticmethod
    def stack(
        arrays: Iterable[object],
        axis: SupportsIndex = 0,
        *,
        dtype: object = None,
        casting: _Casting = "same_kind",
        pad: object = None,
    ) -> Lazy: ...
    @overload
    @staticmethod
    def concatenate(  # type: ignore[overload-overlap]
        arrays: Iterable[_WithLabels],
        axis: _Axis = 0,
        *,
        dtype: object = None,
        casting: _Casting = "same_kind",
    ) -> LabelledLazy: ...
    @overload
    @staticmethod
    def concatenate(
        arrays: Iterable[object],
        axis: SupportsIndex | None = 0,
        *,
        dtype: object = None,
        casting: _Casting = "same_kind",
    ) -> Lazy: ...
    @property
    def _has_operands(self) -> bool: ...
    @property
    def _inputs(self) -> tuple[Any, ...]: ...
    @property
    def _link(self) -> tuple[Any, ...]: ...
    @property
    def _numpy_dtype(self) -> np.dtype[Any]: ...
    @property
    def _operands(self) -> Any: ...
    @property
    def _sources(self) -> list[Any]: ...
    @property
    def _tensor_dtype(self) -> Any: ...

@final
class FileArray: ...

@final
class OpenFile:
    def __new__(
        cls,
        file: _Path,
        dims: _Names | None,
        unscaled: bool,
        dtype: DTypeLike | None,
        shape: _Integers | None,
        offset: SupportsIndex | str | None,
        input_order: Literal["C", "F"] | None,
        ignore_rest: bool,
    ) -> Self: ...
    @property
    def names(self) -> list[str]: ...
    @property
    def attributes(self) -> str: ...
    def array(self, name: str) -> Lazy: ...

@final
class Job:
    @property
    def name(self) -> str: ...
    @property
    def threads(self) -> int | None: ...
    @property
    def is_fortran(self) -> bool: ...
    def run(
        self,
        lazy: Lazy,
        arrays: Sequence[NDArray[Any]] | None = None,
        out: NDArray[Any] | None = None,
    ) -> NDArray[Any]: ...
    def read_files(self, lazy: Lazy, buffer: NDArray[np.uint8] | None) -> str | None: ...
    def explain(self, lazy: Lazy, out: NDArray[Any] | None = None) -> str: ...

def build_table(x: NDArray[Any]) -> tuple[int, object]: ...
def from_capsule(function: str, capsule: object) -> NDArray[Any]: ...
def from_new_tensor(
    tensor: object,
    storage: tuple[int, int],
    shape: _Integers,
    dtype: np.dtype[Any],
    is_fortran: bool,
) -> NDArray[Any]: ...
def from_storage(
    function: str,
    owner: object,
    place: tuple[int, int, int],
    shape: _Integers,
    steps: _Integers,
    dtype: np.dtype[Any],
) -> NDArray[Any]: ...
def know_plain_tensors(torch: object, storage: type, /) -> None: ...
def know_storages(storages: object, /) -> None: ...
def renew_tensor(tensor: object, bytes: int) -> None: ...
def free_kept_memory() -> bool: ...
def kept_memory() -> list[int]: ...
def cgroup_limit(root: str) -> int | None: ...
def know_tensors(class_: type, /) -> None: ...
def new_source(
    function: str,
    array: object,
    shape: _Integers,
    steps: _Integers,
    unit: int,
    items: tuple[np.dtype[Any], object],
) -> Lazy: ...
def new_view(x: NDArray[Any], tensor: object) -> View: ...
def permute_memory(
    x: NDArray[Any], axes: _Integers | None, threads: int | None
) -> NDArray[Any]: ...
def prepare(x: object, order: str, threads: int | None) -> tuple[Job, Lazy]: ...
def relabel_capsule(capsule: object, dtype: tuple[int, ...] | None, is_copied: bool) -> None: ...
def stack_list(function: str, arrays: object) -> Lazy: ...
def viewed_tensor(view: View) -> Any: ...
