"""From values to the numbers that an array stores for them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .model import item, with_stated_sign


class Misfit(ValueError):
    """A value or a gap cannot be stored."""


@dataclass
class Packing:
    """A value is the stored number times `scale`, plus `offset`."""

    dtype: np.dtype[Any]
    scale: float
    offset: float
    # The first is written for a gap.
    markers: list[NDArray[Any]]

    @classmethod
    def stated(cls, dtype: np.dtype[Any], attributes: dict[str, Any], marker: Any) -> "Packing":
        """What `attributes` say of numbers of this type."""
        signed = with_stated_sign(dtype, attributes)
        markers = []
        for given in [marker, *np.ravel(attributes.get("missing_value", []))]:
            own, stored = item(given, signed), item(given, dtype)
            if own is not None:
                markers.append(own)
            elif stored is not None:
                markers.append(stored.view(signed))
        scale, offset = attributes.get("scale_factor", 1), attributes.get("add_offset", 0)
        if np.size(scale) != 1 or np.size(offset) != 1:
            raise Misfit("its scale and its offset are not one number each")
        return cls(signed, float(np.ravel(scale)[0]), float(np.ravel(offset)[0]), markers)

    @property
    def is_scaled(self) -> bool:
        return (self.scale, self.offset) != (1, 0)

    def pack(self, values: NDArray[Any], is_gap: NDArray[np.bool_]) -> NDArray[Any]:
        """The nearest stored numbers, for a flat run of values."""
        numbers, is_whole = values, self.dtype.kind in "iu"
        with np.errstate(all="ignore"):
            if self.is_scaled:
                numbers = (values.astype(np.float64) - self.offset) / self.scale
            if is_whole and numbers.dtype.kind == "f":
                numbers = np.rint(numbers)
            stored = numbers.astype(self.dtype)
            is_lost = stored != numbers if is_whole else np.isinf(stored) != np.isinf(values)
        if (is_lost := is_lost & ~is_gap).any():
            raise Misfit(f"the value {values[is_lost][0]} lies outside what it can store")
        for marker in self.markers:
            if (is_hit := (stored == marker) & ~is_gap).any():
                raise Misfit(
                    f"the value {values[is_hit][0]} would be stored as {marker}, which marks gaps"
                )
        if is_gap.any():
            if is_whole and not self.markers:
                raise Misfit("there is a gap, and it has no _FillValue to mark one")
            stored[is_gap] = self.markers[0] if self.markers else np.nan
        return stored

    def pack_exactly(self, values: NDArray[Any]) -> NDArray[Any]:
        """As `pack`, for floats that must come back as they are, but for a reader's rounding."""
        stored = self.pack(values, np.isnan(values))
        with np.errstate(all="ignore"):
            error = np.abs(stored.astype(np.float64) * self.scale + self.offset - values)
            slack = 2 * np.finfo(values.dtype).eps * (np.abs(values) + abs(self.offset))
        if (is_off := error > (slack if self.is_scaled else 0)).any():
            raise Misfit(f"the value {values[is_off][0]} would be rounded")
        return stored
