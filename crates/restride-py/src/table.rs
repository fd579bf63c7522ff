//! The memory of a pointer table.

use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use restride::TableBuilder;

use crate::array::{NdArray, Strided};
use crate::errors::During;

/// The address that C indexes, and the owner of the pointers. Neither keeps `x` alive.
#[pyfunction]
pub fn build_table<'py>(x: &NdArray<'py>) -> PyResult<(usize, Bound<'py, PyCapsule>)> {
    const NAME: &str = "pointer_table";
    let items = Strided::of(NAME, x)?;
    let table = TableBuilder::with_byte_steps(items.origin.get(), &items.layout, items.item_size)
        .and_then(TableBuilder::build)
        .during(NAME)?;
    let address = table.as_ptr().expose_provenance();
    Ok((address, PyCapsule::new_with_value(x.py(), table, c"restride.pointer_table")?))
}
