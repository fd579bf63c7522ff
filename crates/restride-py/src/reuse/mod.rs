//! Reusing the memory of large results that have been freed.
//!
//! The system clears each new page, which takes longer than the copy that then fills it. So when a
//! large result is freed, and its size has recurred, its *block* of memory goes to the *pool*, and
//! the next result of just that size takes it. A block comes from NumPy's or PyTorch's own allocator,
//! and only ever serves that library. `arrays` and `tensors` say how it changes hands.
//!
//! A block is not cleared. No old byte shows, since it has no bytes to spare, a call writes every
//! byte of a new result, and a call that fails drops its result unseen.

mod arrays;
mod cgroup;
mod pool;
mod system;
mod tensors;

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::prelude::*;
use pyo3::types::PyDict;

pub use arrays::new_array;
pub use pool::{LEAST_BYTES, free_kept_memory, kept_memory, with_room};
pub use tensors::{know_storages, renew_tensor};

const SWITCH: &str = "RESTRIDE_REUSE_MEMORY";

/// The limit on memory that control groups set, in a system whose files lie under `root`.
#[pyfunction]
pub fn cgroup_limit(root: PathBuf) -> Option<u64> {
    cgroup::limit(&root)
}

/// Sets the pool up, and returns what is wrong with its setting.
pub fn start(module: &Bound<'_, PyModule>) -> PyResult<Option<String>> {
    let py = module.py();
    // A block that two processes share would be copied page by page, which is slower than clearing.
    if cfg!(unix) {
        let (hooks, free) = (PyDict::new(py), wrap_pyfunction!(free_kept_memory, module)?);
        hooks.set_item("before", &free)?;
        hooks.set_item("after_in_child", &free)?;
        py.import("os")?.call_method("register_at_fork", (), Some(&hooks))?;
    }
    let setting = std::env::var_os(SWITCH).unwrap_or_default();
    match setting.to_string_lossy().trim().to_lowercase().as_str() {
        "" | "1" | "true" | "yes" | "on" => {}
        "0" | "false" | "no" | "off" => pool::IS_ON.store(false, Relaxed),
        _ => return Ok(Some(format!("{SWITCH} is {setting:?}, which is neither 0 nor 1"))),
    }
    Ok(None)
}
