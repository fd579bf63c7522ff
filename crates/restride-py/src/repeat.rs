//! NumPy's `repeat` of a plain array by one count, which is a single layout.

use pyo3::prelude::*;
use restride::NestedLayout;
use smallvec::smallvec;

use crate::arguments::{self, PerAxis, axis_or_flat};
use crate::direct::Direct;
use crate::errors::During;

const NAME: &str = "repeat";

pub fn by_one_count<'py>(
    direct: &Direct<'_, 'py>,
    count: isize,
    axis: Option<isize>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    direct.copy((axis.is_some().into(), &[count, axis.unwrap_or(0)]), None, |layout| {
        let axis = axis_or_flat(NAME, axis, layout.rank())?;
        let count = arguments::size(NAME, "count", count)?;
        let Some(axis) = axis else {
            let flat = || NestedLayout::new(layout)?.reshape([layout.item_count()?]);
            return flat().and_then(|flat| flat.stretch([count])).during(NAME);
        };
        let mut factors: PerAxis<usize> = smallvec![1; layout.rank()];
        factors[axis] = count;
        layout.stretch(factors).during(NAME)
    })
}
