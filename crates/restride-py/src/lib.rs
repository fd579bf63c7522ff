//! `restride._native`, the compiled part of the Python package.
//!
//! It knows NumPy arrays only. The Python modules turn every other kind of input into one.

mod arguments;
mod array;
mod convert;
mod dlpack;
mod errors;
mod functions;
mod job;
mod pattern;
mod recent;
mod repeat;
mod table;
mod tensor;
mod view;

use pyo3::prelude::*;

// The GIL keeps an array's fields still while they are read.
#[pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use super::{
        convert::convert,
        dlpack::from_capsule,
        functions::{copy, explain, rearrange, rebin, repeat, stretch, tile, transpose},
        job::Job,
        pattern::Pattern,
        table::build_table,
        tensor::{from_new_tensor, from_storage},
        view::{View, new_view, viewed_tensor},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Benchmarks refuse a build for debugging.
    #[pymodule_export]
    const IS_OPTIMISED: bool = !cfg!(debug_assertions);
}
