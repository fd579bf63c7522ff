"""The objects among the sources of a conversion."""

import os
from typing import Any

from . import of_any, of_h5py, of_netcdf4, of_xarray, of_zarr
from .model import Contents, Request, Source, library


def describe_all(
    sources: list[Any], array: str | None, is_zarr: bool | None, is_unscaled: bool, budget: int
) -> dict[int, Contents]:
    """Each source that is no path, by its number. `is_zarr` is None if the source is to decide."""
    objects = {number: source for number, source in enumerate(sources) if not _is_path(source)}
    if is_zarr is None:
        is_zarr = not hasattr(sources[0], "dtype")
    request = Request(is_zarr, is_unscaled, room=budget // 4, most_items=budget // 128)
    name = _shared_name(sources) if is_zarr and array is None else None
    return {number: _contents(source, request, name) for number, source in objects.items()}


def _is_path(source: Any) -> bool:
    return isinstance(source, str | bytes | os.PathLike)


def _shared_name(sources: list[Any]) -> str | None:
    """The name of `DataArray`s that bring coordinates, unless they are joined with bare arrays."""
    others = [it for it in sources if not (_is_path(it) and os.path.isdir(it))]
    if all(library(it) == "xarray" and hasattr(it, "coords") for it in others):
        return of_xarray.name_of(others[0]) if any(len(it.coords) for it in others) else None
    return None


def _contents(thing: Any, request: Request, name: str | None) -> Contents:
    match library(thing):
        case "h5py" if hasattr(thing, "attrs"):
            found = of_h5py.contents(thing, request)
        case "netCDF4" if hasattr(type(thing), "getncattr"):
            found = of_netcdf4.contents(thing, request)
        case "xarray":
            found = of_xarray.contents(thing, request, name)
        case "zarr" if hasattr(thing, "metadata"):
            found = of_zarr.contents(thing, request)
        case _:
            found = Contents.of_one(of_any.describe(thing, request))
    if not found.arrays:
        raise ValueError(f"convert: the source, a {type(thing).__name__}, holds no arrays")
    for source in found.arrays.values():
        if isinstance(source, Source):
            source.settle(request)
    return found
