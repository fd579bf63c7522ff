//! Copies and plans.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use restride::{Layout, Plan, copy_if_tiny};

use super::arguments::{buffer, check_item_size, options, required, store_handle, store_text};
use super::layout::LayoutHandle;
use super::status::{Result, Status, guard};

/// A checked copy between two layouts, to be run on any number of buffers.
pub struct PlanHandle(Plan);

fn make_plan(
    source: &LayoutHandle,
    destination: &Layout,
    item_size: usize,
    threads: usize,
) -> Result<Plan> {
    check_item_size(item_size)?;
    Ok(match source {
        LayoutHandle::Plain(source) => Plan::new(source, destination, item_size, options(threads)),
        LayoutHandle::Nested(source) => Plan::new(source, destination, item_size, options(threads)),
    }?)
}

/// # Safety
///
/// Each buffer is null or has the bytes that it claims.
unsafe fn run(
    plan: &Plan,
    (source, source_bytes): (*const c_void, usize),
    (destination, destination_bytes): (*mut c_void, usize),
) -> Result {
    let source = buffer("source", source, source_bytes, plan.source_bytes())?;
    let destination =
        buffer("destination", destination, destination_bytes, plan.destination_bytes())?;
    // SAFETY: both buffers are long enough.
    Ok(unsafe { plan.run_raw(source, destination) }?)
}

/// Copies each item of the source to the same index of the destination. The shapes must be equal,
/// and the destination's layout must reach no item twice.
///
/// The buffers need no alignment, and may overlap: the result is as if the whole source were read
/// first. Bytes between the source's items may be read. Those between the destination's are never
/// touched.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_copy(
    source: *const c_void,
    source_bytes: usize,
    source_layout: Option<&LayoutHandle>,
    destination: *mut c_void,
    destination_bytes: usize,
    destination_layout: Option<&LayoutHandle>,
    item_size: usize,
    threads: usize,
) -> Status {
    guard("restride_copy", || {
        let from = required("source_layout", source_layout)?;
        let to = required("destination_layout", destination_layout)?.plain()?;
        let plan = make_plan(from, to, item_size, threads)?;
        // SAFETY: the caller's promise.
        unsafe { run(&plan, (source, source_bytes), (destination, destination_bytes)) }
    })
}

/// restride_copy, to a dense array in C order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_copy_to_c_order(
    source: *const c_void,
    source_bytes: usize,
    source_layout: Option<&LayoutHandle>,
    destination: *mut c_void,
    destination_bytes: usize,
    item_size: usize,
    threads: usize,
) -> Status {
    guard("restride_copy_to_c_order", || {
        let from = required("source_layout", source_layout)?;
        let buffers = ((source.cast(), source_bytes), (destination.cast(), destination_bytes));
        // SAFETY: the caller's promise.
        if unsafe { copy_if_tiny(from.parts(), item_size, buffers.0, buffers.1) } {
            return Ok(());
        }
        let plan = make_plan(from, &Layout::c_order(from.shape())?, item_size, threads)?;
        // SAFETY: the caller's promise.
        unsafe { run(&plan, (source, source_bytes), (destination, destination_bytes)) }
    })
}

/// Does the checking and planning of restride_copy once, for many runs.
#[unsafe(no_mangle)]
pub extern "C" fn restride_plan_new(
    source_layout: Option<&LayoutHandle>,
    destination_layout: Option<&LayoutHandle>,
    item_size: usize,
    threads: usize,
    result: Option<&mut MaybeUninit<*mut PlanHandle>>,
) -> Status {
    guard("restride_plan_new", || {
        store_handle(result, || {
            let from = required("source_layout", source_layout)?;
            let to = required("destination_layout", destination_layout)?.plain()?;
            make_plan(from, to, item_size, threads).map(PlanHandle)
        })
    })
}

/// Copies as restride_copy does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_plan_run(
    plan: Option<&PlanHandle>,
    source: *const c_void,
    source_bytes: usize,
    destination: *mut c_void,
    destination_bytes: usize,
) -> Status {
    guard("restride_plan_run", || {
        let plan = &required("plan", plan)?.0;
        // SAFETY: the caller's promise.
        unsafe { run(plan, (source, source_bytes), (destination, destination_bytes)) }
    })
}

/// What the plan will do, in words that may change between versions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_plan_to_string(
    plan: Option<&PlanHandle>,
    result: *mut c_char,
    capacity: usize,
    needed: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard("restride_plan_to_string", || {
        let plan = &required("plan", plan)?.0;
        // SAFETY: the caller's promise.
        unsafe { store_text(result, capacity, needed, plan) }
    })
}

/// Frees a plan.
#[unsafe(no_mangle)]
pub extern "C" fn restride_plan_free(plan: Option<Box<PlanHandle>>) {
    drop(plan);
}
