"""Arrays that have a unit, or a mask of their own kind."""

import numpy as np
import pytest

import restride

pytestmark = pytest.mark.producers


@pytest.fixture(scope="module")
def arrays():
    import pint
    from astropy import units
    from astropy.utils.masked import Masked

    return {
        "unit": np.ones(2) * units.km,
        "units": np.ones(2) * pint.UnitRegistry().km,
        "mask": Masked(np.ones(2), mask=[False, True]),
        "unit of": np.ma.array(np.ones(2) * units.km, mask=[False, True]),
    }


@pytest.mark.parametrize("extra", ["unit", "units", "mask", "unit of"])
@pytest.mark.parametrize(
    "call",
    [
        restride.copy,
        restride.view,
        lambda x: restride.concatenate([x, x]),
        lambda x: restride.transpose([x, x]),
        lambda x: restride.copy([[1.0, 2.0], x]),
        lambda x: restride.copy(np.zeros(2), x),
        lambda x: restride.astype([1, 2], "f4", scale=x),
        lambda x: restride.pad([1.0], 1, constant_values=x),
    ],
)
def test_nothing_is_dropped(arrays, extra, call):
    with pytest.raises(TypeError, match=f"lose the {extra}|masked arrays in a list"):
        call(arrays[extra])


def test_a_field_may_have_any_name():
    records = np.rec.array([(1, 2)], [("unit", "i4"), ("mask", "i4")])
    assert restride.tile(records, 2).tolist() == [(1, 2)] * 2
