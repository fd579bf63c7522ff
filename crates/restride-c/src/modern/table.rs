//! Pointer tables, ours and other code's.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

use restride::internal::ForeignTable;
use restride::{Layout, PointerTable, TableBuilder};

use super::arguments::{array, options, per_axis, required, store, store_handle};
use super::layout::LayoutHandle;
use super::status::{Result, Status, guard};

/// Pointers through which an array is indexed as a[i][j][k]. The items are not part of it.
pub struct TableHandle(PointerTable<'static, *mut u8>);

/// # Safety
///
/// `lower_bounds` is null or has a value for each axis.
unsafe fn builder(
    data: (*const c_void, usize),
    layout: Option<&LayoutHandle>,
    item_size: usize,
    lower_bounds: *const isize,
) -> Result<TableBuilder<'static, *mut u8>> {
    let (origin, layout) = required("layout", layout)?.over("data", data, item_size)?;
    let builder = TableBuilder::with_byte_steps(origin, &layout, item_size)?;
    if lower_bounds.is_null() {
        return Ok(builder);
    }
    // SAFETY: `lower_bounds` is not null, so it has a value for each axis.
    Ok(builder.lower_bounds(unsafe { per_axis("lower_bounds", lower_bounds, layout.rank()) }?)?)
}

fn foreign(root: *const c_void, levels: usize, layout: &Layout) -> Result<ForeignTable> {
    if !layout.is_empty() {
        required("table", NonNull::new(root.cast_mut()))?;
    }
    Ok(ForeignTable::new(root, levels))
}

/// One of a table's pointers, or null and a message if there is no table.
fn pointer(
    function: &str,
    table: Option<&TableHandle>,
    which: impl FnOnce(&TableHandle) -> *mut c_void,
) -> *mut c_void {
    guard(function, || required("table", table).map(drop));
    table.map_or(ptr::null_mut(), which)
}

/// A pointer table over `data`. The last axis must have step 1, or fewer than two items.
///
/// `lower_bounds` is NULL for indices from 0, or has the first index of each axis. Other bounds
/// put the pointers outside the blocks that they index. ISO C leaves that undefined; it works on
/// every flat address space, but not with tools that check a pointer's bounds before it is
/// followed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_pointer_table_new(
    data: *const c_void,
    data_bytes: usize,
    layout: Option<&LayoutHandle>,
    item_size: usize,
    lower_bounds: *const isize,
    result: Option<&mut MaybeUninit<*mut TableHandle>>,
) -> Status {
    guard("restride_pointer_table_new", || {
        store_handle(result, || {
            // SAFETY: the header asks that `lower_bounds` be null or have a value for each axis.
            let builder = unsafe { builder((data, data_bytes), layout, item_size, lower_bounds) }?;
            Ok(TableHandle(builder.build()?))
        })
    })
}

/// What to index, once cast to the item type with a star for each axis. NULL for a null table.
#[unsafe(no_mangle)]
pub extern "C" fn restride_pointer_table_root(table: Option<&TableHandle>) -> *mut c_void {
    pointer("restride_pointer_table_root", table, |table| table.0.as_ptr().cast_mut())
}

/// The first item, whatever the lower bounds. NULL for a null table.
#[unsafe(no_mangle)]
pub extern "C" fn restride_pointer_table_data(table: Option<&TableHandle>) -> *mut c_void {
    pointer("restride_pointer_table_data", table, |table| table.0.data().cast())
}

/// Frees a table's pointers, and leaves its items alone.
#[unsafe(no_mangle)]
pub extern "C" fn restride_pointer_table_free(table: Option<Box<TableHandle>>) {
    drop(table);
}

/// The number of pointers in a table for this layout.
#[unsafe(no_mangle)]
pub extern "C" fn restride_pointer_table_pointer_count(
    layout: Option<&LayoutHandle>,
    result: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard("restride_pointer_table_pointer_count", || {
        let layout = required("layout", layout)?.plain()?;
        store(result, TableBuilder::with_byte_steps(ptr::null_mut(), layout, 1)?.pointer_count())
    })
}

/// restride_pointer_table_new in the caller's `memory`, which has room for `capacity` pointers.
/// The result is the table's root, and there is nothing to free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_pointer_table_build_in(
    data: *const c_void,
    data_bytes: usize,
    layout: Option<&LayoutHandle>,
    item_size: usize,
    lower_bounds: *const isize,
    memory: *mut *mut c_void,
    capacity: usize,
    result: Option<&mut MaybeUninit<*mut c_void>>,
) -> Status {
    guard("restride_pointer_table_build_in", || {
        let result = required("result", result)?;
        // SAFETY: the header asks that `lower_bounds` be null or have a value for each axis.
        let builder = unsafe { builder((data, data_bytes), layout, item_size, lower_bounds) }?;
        let used = capacity.min(builder.pointer_count());
        // SAFETY: the header asks for room for `capacity` pointers, and `used` is no more.
        let memory = unsafe { array("memory", memory.cast(), used)?.as_mut() };
        result.write(builder.build_in(memory)?.as_ptr().cast_mut());
        Ok(())
    })
}

/// Copies from an array that other code keeps behind pointers, such as an image's rows or a
/// sound's channels. It has the layout's shape. Its first `levels` axes are pointers, so a T **
/// has one level, and the last pointers lead to the other axes in C order.
///
/// A null pointer inside the table is refused before anything is written. The two sides must not
/// overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_copy_from_table(
    table: *const c_void,
    levels: usize,
    destination: *mut c_void,
    destination_bytes: usize,
    layout: Option<&LayoutHandle>,
    item_size: usize,
    threads: usize,
) -> Status {
    guard("restride_copy_from_table", || {
        let (origin, layout) = required("layout", layout)?.over(
            "destination",
            (destination, destination_bytes),
            item_size,
        )?;
        let table = foreign(table, levels, &layout)?;
        // SAFETY: the buffer is long enough, and the header asks for a table of this shape that
        // lies apart from it.
        Ok(unsafe { table.copy_to_raw(origin, &layout, item_size, options(threads)) }?)
    })
}

/// The reverse of restride_copy_from_table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_copy_to_table(
    source: *const c_void,
    source_bytes: usize,
    layout: Option<&LayoutHandle>,
    table: *const c_void,
    levels: usize,
    item_size: usize,
    threads: usize,
) -> Status {
    guard("restride_copy_to_table", || {
        let (origin, layout) =
            required("layout", layout)?.over("source", (source, source_bytes), item_size)?;
        let table = foreign(table, levels, &layout)?;
        // SAFETY: the buffer is long enough, and the header asks for a table of this shape that
        // lies apart from it.
        Ok(unsafe { table.copy_from_raw(origin, &layout, item_size, options(threads)) }?)
    })
}
