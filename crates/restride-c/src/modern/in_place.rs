//! Transposing in place.

use std::ffi::c_void;

use restride::internal::transpose_in_place_raw;

use super::arguments::{options, per_axis, required};
use super::layout::LayoutHandle;
use super::status::{Status, guard};

/// Reorders the axes of an array within its own memory: axis k of the result is axis axes[k]. The
/// layout must be dense in C or Fortran order, and becomes that of the result, which is in C order.
///
/// It takes at most a 32nd of the array's size, plus 2 MB a thread, and allocates all of that
/// first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_transpose_in_place(
    data: *mut c_void,
    data_bytes: usize,
    layout: Option<&mut LayoutHandle>,
    rank: usize,
    axes: *const usize,
    item_size: usize,
    threads: usize,
) -> Status {
    guard("restride_transpose_in_place", || {
        let layout = required("layout", layout)?;
        let (origin, _) = layout.over("data", (data, data_bytes), item_size)?;
        // SAFETY: the header asks for `rank` axes, and `over` found the buffer long enough.
        let result = unsafe {
            let axes = per_axis("axes", axes, rank)?;
            transpose_in_place_raw(origin, layout.plain()?, item_size, axes, options(threads))
        };
        *layout = result?.into();
        Ok(())
    })
}
