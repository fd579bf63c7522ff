//! Running chains.

use std::ffi::{c_char, c_int, c_void};
use std::mem::MaybeUninit;

use restride::internal::PlanExt;
use restride::{ChainPlan, Operation};

use super::arguments::{buffer, buffers, options, required, store_handle, store_text, values};
use super::astype::{AstypeOptions, astype, dtype};
use super::chain::{self, ChainHandle};
use super::layout::LayoutHandle;
use super::status::{Result, Status, guard};
use super::workspace::WorkspaceHandle;

/// A checked chain, to be run on any number of buffers.
pub struct ChainPlanHandle(ChainPlan);

/// restride_copy, which also converts each item to the destination's type. Each layout counts
/// its own side's items. `astype_options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_astype(
    source: *const c_void,
    source_bytes: usize,
    source_layout: Option<&LayoutHandle>,
    source_dtype: c_int,
    destination: *mut c_void,
    destination_bytes: usize,
    destination_layout: Option<&LayoutHandle>,
    destination_dtype: c_int,
    astype_options: Option<&AstypeOptions>,
    threads: usize,
) -> Status {
    guard("restride_astype", || {
        let from = required("source_layout", source_layout)?;
        let from = chain::source(from, dtype("source_dtype", source_dtype)?)?;
        let result_dtype = dtype("destination_dtype", destination_dtype)?;
        // SAFETY: the header asks that each factor have the values that it counts.
        let chain =
            from.then(Operation::Astype(unsafe { astype(result_dtype, astype_options) }?))?;
        let (destination, to) = required("destination_layout", destination_layout)?.over(
            "destination",
            (destination, destination_bytes),
            result_dtype.size(),
        )?;
        let plan = ChainPlan::recent(&chain, &to, options(threads))?;
        let source = buffer("source", source, source_bytes, plan.source_bytes(0))?;
        // SAFETY: both buffers are long enough, and `options` keeps loads to the pages of their
        // items.
        Ok(unsafe { plan.run_raw(&[source], destination) }?)
    })
}

/// Plans a chain. `destination_layout` counts items of the result's type, and may be NULL for a
/// dense array in C order.
#[unsafe(no_mangle)]
pub extern "C" fn restride_chain_plan_new(
    chain: Option<&ChainHandle>,
    destination_layout: Option<&LayoutHandle>,
    threads: usize,
    result: Option<&mut MaybeUninit<*mut ChainPlanHandle>>,
) -> Status {
    guard("restride_chain_plan_new", || {
        store_handle(result, || {
            let (chain, options) = (&required("chain", chain)?.0, options(threads));
            Ok(ChainPlanHandle(match destination_layout {
                Some(to) => {
                    ChainPlan::new(chain, &to.plain()?.in_bytes(chain.dtype().size())?, options)
                }
                None => chain.plan(options),
            }?))
        })
    })
}

/// Runs a chain on a buffer for each of its sources, whose lengths are `source_bytes`. The
/// destination may overlap any of them: the result is as if they had all been read first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_chain_plan_run(
    plan: Option<&ChainPlanHandle>,
    source_count: usize,
    sources: *const *const c_void,
    source_bytes: *const usize,
    destination: *mut c_void,
    destination_bytes: usize,
) -> Status {
    guard("restride_chain_plan_run", || {
        let plan = &required("plan", plan)?.0;
        // SAFETY: the header asks for `source_count` pointers and as many lengths.
        let from = unsafe { checked_sources(plan, source_count, sources, source_bytes) }?;
        let to = buffer("destination", destination, destination_bytes, plan.destination_bytes())?;
        // SAFETY: each buffer is long enough, and `options` keeps loads to the pages of its items.
        Ok(unsafe { plan.run_raw(from, to) }?)
    })
}

/// Grows a workspace to what the plan needs. It fails if the plan has several threads, or if its
/// result breaks into so many unlike pieces that each run must allocate.
#[unsafe(no_mangle)]
pub extern "C" fn restride_chain_plan_prepare(
    plan: Option<&ChainPlanHandle>,
    workspace: Option<&mut WorkspaceHandle>,
) -> Status {
    guard("restride_chain_plan_prepare", || {
        Ok(required("plan", plan)?.0.prepare(&mut required("workspace", workspace)?.0)?)
    })
}

/// restride_chain_plan_run in the caller's workspace. If that is prepared and the two sides lie in
/// separate memory, a call that succeeds allocates nothing and takes no lock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_chain_plan_run_in(
    plan: Option<&ChainPlanHandle>,
    source_count: usize,
    sources: *const *const c_void,
    source_bytes: *const usize,
    destination: *mut c_void,
    destination_bytes: usize,
    workspace: Option<&mut WorkspaceHandle>,
) -> Status {
    guard("restride_chain_plan_run_in", || {
        let (plan, workspace) = (&required("plan", plan)?.0, required("workspace", workspace)?);
        // SAFETY: the header asks for `source_count` pointers and as many lengths.
        let from = unsafe { checked_sources(plan, source_count, sources, source_bytes) }?;
        let to = buffer("destination", destination, destination_bytes, plan.destination_bytes())?;
        // SAFETY: each buffer is long enough, and `options` keeps loads to the pages of its items.
        Ok(unsafe { plan.run_raw_in(from, to, &mut workspace.0) }?)
    })
}

/// The addresses of the sources, once each buffer is known to be long enough.
///
/// # Safety
///
/// `sources` and `source_bytes` are null, or have `count` entries.
unsafe fn checked_sources<'a>(
    plan: &ChainPlan,
    count: usize,
    sources: *const *const c_void,
    source_bytes: *const usize,
) -> Result<&'a [*const u8]> {
    // SAFETY: both lists have `count` entries.
    unsafe {
        let lengths = values("source_bytes", source_bytes, count)?;
        let bytes = |nth: usize| (lengths[nth], plan.source_bytes(nth));
        buffers("sources", (sources.cast(), count), plan.source_count(), bytes)
    }
}

/// What the plan will do and in how many passes, in words that may change between versions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_chain_plan_to_string(
    plan: Option<&ChainPlanHandle>,
    result: *mut c_char,
    capacity: usize,
    needed: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard("restride_chain_plan_to_string", || {
        let plan = &required("plan", plan)?.0;
        // SAFETY: the header asks that `result` have room for `capacity` bytes.
        unsafe { store_text(result, capacity, needed, plan) }
    })
}

/// Frees a plan.
#[unsafe(no_mangle)]
pub extern "C" fn restride_chain_plan_free(plan: Option<Box<ChainPlanHandle>>) {
    drop(plan);
}
