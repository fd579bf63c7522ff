//! `restride._native`, the compiled part of the Python package.
//!
//! It reads and writes NumPy arrays only. For any other kind of input, the package's Python modules
//! either make a NumPy array over its memory, or run the same steps with its own library.
//!
//! A call whose result is one layout over one array goes through `direct`. Any other builds a chain
//! with `lazy` and `steps`, which `job` then runs.

mod arguments;
mod array;
mod command;
mod convert;
mod direct;
mod dlpack;
mod dtype;
mod errors;
mod functions;
mod gil;
mod in_place;
mod integer_array;
mod job;
mod labelled;
mod layout_methods;
mod lazy;
mod memo;
mod operand;
mod pattern;
mod plain_tensor;
mod python;
mod records;
mod repeat;
mod reuse;
mod steps;
mod table;
mod tensor;
mod view;

use pyo3::prelude::*;

// The GIL keeps an array's fields still while they are read.
#[pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use super::{
        convert::{FileArray, OpenFile, convert, info, show},
        dlpack::{from_capsule, relabel_capsule},
        functions::{
            astype, concatenate, copy, lazy, pad, prepare, rearrange, rebin, repeat, roll, stack,
            stretch, take, tile, transpose,
        },
        in_place::permute_memory,
        job::Job,
        lazy::{Lazy, new_source},
        pattern::Pattern,
        reuse::{cgroup_limit, free_kept_memory, kept_memory, know_storages, renew_tensor},
        steps::stack_list,
        table::build_table,
        tensor::{from_new_tensor, from_storage, know_tensors},
        view::{View, new_view, viewed_tensor},
    };
    #[pymodule_export]
    use crate::plain_tensor::know_plain_tensors;

    use pyo3::exceptions::PyRuntimeWarning;
    use pyo3::prelude::*;

    /// Copies ignore a setting that they cannot read, so this is the one place that names it.
    #[pymodule_init]
    fn read_settings(module: &Bound<'_, PyModule>) -> PyResult<()> {
        let threads = restride::Options::new().max_threads().err();
        let faults =
            [threads.map(|error| error.message().to_string()), crate::reuse::start(module)?];
        for fault in faults.into_iter().flatten() {
            let message = format!("{fault}, so restride ignores it");
            let category = module.py().get_type::<PyRuntimeWarning>();
            module.py().import("warnings")?.call_method1("warn", (message, category))?;
        }
        Ok(())
    }

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Benchmarks refuse a build for debugging.
    #[pymodule_export]
    const IS_OPTIMISED: bool = !cfg!(debug_assertions);
}
