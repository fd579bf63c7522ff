"""An object as the target, which must come to show the values and the gaps that the source does."""

import os
import pickle
import tempfile
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from . import of_any, of_h5py, of_netcdf4, of_xarray, of_zarr
from .masks import runs
from .model import Key, Source, library, shape_of, subscript
from .packing import Misfit, Packing


class Target:
    """Where a value might not fit, all is kept in a temporary file until the last one has."""

    def __init__(self, array: Any, is_unscaled: bool, temp_dir: Any) -> None:
        self.array, self.is_unscaled, self.temp_dir = array, is_unscaled, temp_dir
        self.is_netcdf = library(array) == "netCDF4"
        self.outline = outline = _outline(array)
        _check_stores(array)
        # A shard of zarr-python's is best written whole.
        self.shape, self.chunks = outline.shape, outline.shards or outline.chunks
        self.dtype, self.packs = outline.dtype, False
        self.packing: Packing | None = None
        if outline.dtype.kind in "iuf" and not is_unscaled:
            try:
                self.packing = Packing.stated(outline.dtype, outline.attributes, outline.marker)
            except Misfit as error:
                raise _refusal(error) from None
            self.packs = self.packing.is_scaled
            self.dtype = np.dtype(np.float64) if self.packs else self.packing.dtype
        # The result's.
        self.markers: list[Any] = []
        self.masks = False
        # netCDF's default marker, which other readers know only if an attribute states it.
        self.unstated: Any = None
        self.has_gap = False
        self.spool: IO[bytes] | None = None
        self.boxes = 0

    def expect(
        self,
        item_type: str,
        dimensions: list[str | None],
        markers: list[bytes],
        units: str | None,
        calendar: str | None,
    ) -> None:
        """Hears what the result's items stand for, before any is written."""
        names, attributes = list(self.outline.dimensions or ()), self.outline.attributes
        # A dimension of one name and another size is another dimension.
        own_axes = set(zip(names, self.shape, strict=False))
        axes = zip(names, dimensions, self.shape, strict=False)
        if any(own != new and own and new and (new, size) in own_axes for own, new, size in axes):
            raise ValueError(
                f"convert: the target's dimensions are {tuple(names)}, but the result's are "
                f"{tuple(dimensions)}: permute them"
            )
        packing = self.packing
        if packing is None:
            return
        _check_epoch((units, calendar), (attributes.get("units"), attributes.get("calendar")))
        try:
            dtype = np.dtype(item_type)
        except TypeError:
            # It is refused for its type next.
            return
        if dtype.kind not in "iuf":
            return
        self.dtype = dtype if self.packs else self.dtype
        self.markers = [np.frombuffer(marker, dtype)[0] for marker in markers]
        if isinstance(self.array, np.ma.MaskedArray):
            self.masks = bool(markers) or any(dimensions)
            self.packing = None
            return
        if self.is_netcdf and not packing.markers and (markers or packing.dtype.kind != "f"):
            self.unstated = of_netcdf4.default_marker(self.array)
            if self.unstated is not None:
                packing.markers.append(self.unstated.view(packing.dtype))
        own, theirs = (
            {marker.item() for marker in side if not np.isnan(marker)}
            for side in (packing.markers, self.markers)
        )
        is_same = own == theirs and not (own and (dtype.kind == "f" or self.unstated is not None))
        if is_same and not self.packs and self._limits() == (None, None):
            self.packing = None

    def _limits(self) -> tuple[Any, Any]:
        """netCDF4 masks the stored numbers outside these."""
        attributes = self.outline.attributes if self.is_netcdf else {}
        if "_Unsigned" in attributes:
            return None, None
        ends = attributes.get("valid_min"), attributes.get("valid_max")
        least, *_, most = attributes.get("valid_range", ends)
        return least, most

    def _gaps(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        is_gap: NDArray[np.bool_] = np.isnan(values)
        for marker in self.markers:
            is_gap |= values == marker
        return is_gap

    def write(self, key: Key, items: NDArray[np.uint8]) -> None:
        values = items.view(self.dtype)
        if self.packing is None:
            self._store(key, np.ma.array(values, mask=self._gaps(values)) if self.masks else values)
            return
        if self.spool is None:
            folder = self.temp_dir and os.fsdecode(self.temp_dir)
            self.spool = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 (`finish` closes it)
        pickle.dump(key, self.spool)
        self.boxes += 1
        least, most = self._limits()
        for run in runs(values):
            is_gap = self._gaps(run)
            try:
                stored = self.packing.pack(run, is_gap)
            except Misfit as error:
                raise _refusal(error) from None
            kept = stored[~is_gap]
            if (least is not None and (kept < least).any()) or (
                most is not None and (kept > most).any()
            ):
                raise _refusal(Misfit("a value lies outside its valid range"))
            self.has_gap |= bool(is_gap.any())
            self.spool.write(stored.tobytes())

    def finish(self, went_well: bool) -> None:
        """Stores what was held back, if the conversion `went_well`."""
        if self.spool is None:
            return
        with self.spool as spool:
            spool.seek(0)
            for _ in range(self.boxes if went_well else 0):
                key = pickle.load(spool)
                stored = np.empty(shape_of(key), self.outline.dtype).reshape(-1)
                stored.view(np.uint8)[:] = np.frombuffer(spool.read(stored.nbytes), np.uint8)
                self._store(key, stored)
        if went_well and self.has_gap and self.unstated is not None:
            self.array.setncattr("missing_value", self.unstated)

    def _store(self, key: Key, stored: NDArray[Any]) -> None:
        if stored.dtype != self.outline.dtype:
            stored = stored.view(self.outline.dtype)
        if self.is_netcdf:
            with of_netcdf4.as_stored(self.array):
                self.array[subscript(key)] = stored.reshape(shape_of(key))
        else:
            self.array[subscript(key)] = stored.reshape(shape_of(key))


def _outline(array: Any) -> Source:
    if not hasattr(array, "dtype"):
        raise TypeError(
            "convert: the target is a path, or one array with shape, dtype and slicing, not a "
            f"{type(array).__name__}"
        )
    match library(array):
        case "h5py":
            return of_h5py.outline(array)
        case "netCDF4":
            return of_netcdf4.outline(array)
        case "xarray":
            return of_xarray.outline(array)
        case "zarr" if hasattr(array, "metadata"):
            return of_zarr.outline(array)
        case _:
            return of_any.outline(array)


def _refusal(error: Misfit) -> ValueError:
    return ValueError(
        f"convert: the target is as it was, since {error}. unscaled=True copies the stored numbers"
    )


def _check_epoch(result: tuple[Any, Any], target: tuple[Any, Any]) -> None:
    """Refuses numbers that would stand for other dates. Each side has units and a calendar."""

    def spelled(units: Any, calendar: Any) -> tuple[str, str]:
        text = " ".join(str(units).lower().replace("t00", " 00").split())
        name = str(calendar or "standard").lower()
        aliases = {"gregorian": "standard", "365_day": "noleap", "366_day": "all_leap"}
        return text.removesuffix(" 00:00:00"), aliases.get(name, name)

    sides = spelled(*result), spelled(*target)
    if all(" since " in units for units, _ in sides) and sides[0] != sides[1]:
        raise ValueError(
            "convert: the result counts {} in the {} calendar, but the target {} in the {} "
            "one".format(*sides[0], *sides[1])
        )


def _check_stores(target: Any) -> None:
    """Refuses an object that would take the result, or a part of it, and store it nowhere."""
    name = type(target).__name__
    if not hasattr(target, "__setitem__"):
        raise TypeError(f"convert: the target, a {name}, cannot be assigned to")
    # xarray tells only through `_in_memory` whether it has loaded a variable. One that it has not
    # is copied on the first write, and the file stays as it was.
    is_unloaded = library(target) == "xarray" and not getattr(target, "_in_memory", True)
    graph = getattr(target, "__dask_graph__", lambda: None)()
    if is_unloaded or graph is not None:
        raise TypeError(
            f"convert: the target is a lazy {name}, so writing to it would store nothing: name "
            "its file or store, or pass an array of NumPy, h5py, netCDF4 or zarr"
        )
    if isinstance(target, np.memmap) and target.mode == "c":
        raise ValueError(
            "convert: the target is mapped with mode 'c', so its file would not change: use 'r+'"
        )
    if isinstance(target, np.ma.MaskedArray) and target.hardmask:
        raise ValueError("convert: the target's hard mask would hide values: call soften_mask()")
