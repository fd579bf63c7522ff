//! Copies and plans.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use restride::internal::{OptionsExt, copy_if_tiny};
use restride::{Layout, Options, Plan};

use super::arguments::{
    buffer, buffers, check_item_size, options, per_axis, required, store_handle, store_text, values,
};
use super::layout::LayoutHandle;
use super::status::{Result, Status, guard};
use super::workspace::WorkspaceHandle;

/// A job that was checked and planned once, to be run on any number of buffers: a copy between two
/// layouts, one to or from a buffer for each channel, or a chain.
pub struct PlanHandle(pub(super) Plan);

fn make_plan(
    source: &LayoutHandle,
    destination: &Layout,
    item_size: usize,
    options: Options,
) -> Result<Plan> {
    check_item_size(item_size)?;
    Ok(match source {
        LayoutHandle::Plain(source) => Plan::new(source, destination, item_size, options),
        LayoutHandle::Nested(source) => Plan::new(source, destination, item_size, options),
    }?)
}

/// The two buffers, if they are long enough for the plan.
fn ends(
    plan: &Plan,
    (source, source_bytes): (*const c_void, usize),
    (destination, destination_bytes): (*mut c_void, usize),
) -> Result<(*mut u8, *mut u8)> {
    Ok((
        buffer("source", source, source_bytes, plan.source_bytes(0))?,
        buffer("destination", destination, destination_bytes, plan.destination_bytes())?,
    ))
}

/// # Safety
///
/// Each buffer is null or has the bytes that it claims.
unsafe fn run(
    plan: &Plan,
    source: (*const c_void, usize),
    destination: (*mut c_void, usize),
) -> Result {
    let (source, destination) = ends(plan, source, destination)?;
    // SAFETY: both buffers are long enough, and `options` keeps loads to the pages of their items.
    Ok(unsafe { plan.run_raw(source, destination) }?)
}

/// Copies each item of the source to the same index of the destination. The shapes must be equal,
/// and the destination's layout must reach no item twice.
///
/// The buffers need no alignment, and may overlap: the result is as if the whole source were read
/// first. Bytes between the source's items may be read, but only in pages of memory that hold an
/// item. Those between the destination's are never touched.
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
        let plan = make_plan(from, to, item_size, options(threads).for_one_run())?;
        // SAFETY: the header asks that each buffer have the bytes that it claims.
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
        // SAFETY: the header asks that each buffer have the bytes that it claims.
        if unsafe { copy_if_tiny(from.parts(), item_size, buffers.0, buffers.1) } {
            return Ok(());
        }
        let plan = make_plan(
            from,
            &Layout::c_order(from.shape())?,
            item_size,
            options(threads).for_one_run(),
        )?;
        // SAFETY: the header asks that each buffer have the bytes that it claims.
        unsafe { run(&plan, (source, source_bytes), (destination, destination_bytes)) }
    })
}

/// restride_copy without handles, for arrays that other libraries describe. Each pointer leads to
/// the item whose indices are all 0, and steps may be negative. No length is checked.
///
/// A copy of up to 6 axes and 64 items allocates nothing, unless the two sides overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_copy_strided(
    rank: usize,
    shape: *const usize,
    source: *const c_void,
    source_steps: *const isize,
    destination: *mut c_void,
    destination_steps: *const isize,
    item_size: usize,
    threads: usize,
) -> Status {
    guard("restride_copy_strided", || {
        // SAFETY: the header asks for `rank` values of each.
        let (shape, from, to) = unsafe {
            (
                per_axis("shape", shape, rank)?,
                per_axis("source_steps", source_steps, rank)?,
                per_axis("destination_steps", destination_steps, rank)?,
            )
        };
        let (from, to) = (Layout::from_steps(shape, from)?, Layout::from_steps(shape, to)?);
        check_item_size(item_size)?;
        let plan = Plan::new(&from, &to, item_size, options(threads).for_one_run())?;
        let (source, destination) = ends(&plan, (source, usize::MAX), (destination, usize::MAX))?;
        let source = source.wrapping_sub(from.base() * item_size);
        let destination = destination.wrapping_sub(to.base() * item_size);
        // SAFETY: each pointer led to the item at its layout's base, so these are position 0. The
        // header asks that every item be there, and `options` keeps loads to their pages.
        Ok(unsafe { plan.run_raw(source, destination) }?)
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
            make_plan(from, to, item_size, options(threads)).map(PlanHandle)
        })
    })
}

/// Runs a plan of one source and one destination, which may overlap as for restride_copy.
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
        // SAFETY: the header asks that each buffer have the bytes that it claims.
        unsafe { run(plan, (source, source_bytes), (destination, destination_bytes)) }
    })
}

/// Grows a workspace to all that the plan needs. One workspace can be prepared for many plans.
/// It fails for a chain with several threads or passes, or with so many unlike pieces that each run
/// must allocate.
#[unsafe(no_mangle)]
pub extern "C" fn restride_plan_prepare(
    plan: Option<&PlanHandle>,
    workspace: Option<&mut WorkspaceHandle>,
) -> Status {
    guard("restride_plan_prepare", || {
        Ok(required("plan", plan)?.0.prepare(&mut required("workspace", workspace)?.0)?)
    })
}

/// restride_plan_run in the caller's workspace. If that is prepared, the plan has one thread and
/// the two sides do not overlap, a call that succeeds allocates nothing and takes no lock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_plan_run_in(
    plan: Option<&PlanHandle>,
    source: *const c_void,
    source_bytes: usize,
    destination: *mut c_void,
    destination_bytes: usize,
    workspace: Option<&mut WorkspaceHandle>,
) -> Status {
    guard("restride_plan_run_in", || {
        let (plan, workspace) = (&required("plan", plan)?.0, required("workspace", workspace)?);
        let (from, to) = ends(plan, (source, source_bytes), (destination, destination_bytes))?;
        // SAFETY: both buffers are long enough, and `options` keeps loads to the pages of their
        // items.
        Ok(unsafe { plan.run_raw_in(from, to, &mut workspace.0) }?)
    })
}

/// Runs any plan, on a buffer for each of its sources and each of its destinations. `source_bytes`
/// has the length of each source, and every destination has `destination_bytes`. The destination
/// may overlap the sources, unless either side is channels: then none may share a byte with another
/// buffer.
///
/// `workspace` may be NULL. A prepared one gives the promise of restride_plan_run_in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_plan_run_lists(
    plan: Option<&PlanHandle>,
    source_count: usize,
    sources: *const *const c_void,
    source_bytes: *const usize,
    destination_count: usize,
    destinations: *const *mut c_void,
    destination_bytes: usize,
    workspace: Option<&mut WorkspaceHandle>,
) -> Status {
    guard("restride_plan_run_lists", || {
        let plan = &required("plan", plan)?.0;
        let (from, to) = ((sources.cast(), source_count), (destinations.cast(), destination_count));
        // SAFETY: the header asks for as many pointers and lengths as each count says. The two kinds
        // of pointer have one representation.
        let (from, to) = unsafe {
            let lengths = values("source_bytes", source_bytes, source_count)?;
            let from = buffers("sources", from, plan.source_count(), |nth| {
                (lengths[nth], plan.source_bytes(nth))
            })?;
            let to = buffers("destinations", to, plan.destination_count(), |_| {
                (destination_bytes, plan.destination_bytes())
            })?;
            (from, std::slice::from_raw_parts(to.as_ptr().cast(), to.len()))
        };
        // SAFETY: there is a long enough buffer for each of the plan's, the header keeps channels
        // apart, and `options` keeps loads to the pages of their items.
        Ok(unsafe {
            match workspace {
                Some(workspace) => plan.run_raw_lists_in(from, to, &mut workspace.0),
                None => plan.run_raw_lists(from, to),
            }
        }?)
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
        // SAFETY: the header asks that `result` have room for `capacity` bytes.
        unsafe { store_text(result, capacity, needed, plan) }
    })
}

/// Frees a plan.
#[unsafe(no_mangle)]
pub extern "C" fn restride_plan_free(plan: Option<Box<PlanHandle>>) {
    drop(plan);
}
