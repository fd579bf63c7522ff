//! Plans that copy to or from a separate buffer for each channel.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use restride::ChannelPlan;

use super::arguments::{buffers, check_item_size, options, required, store_handle, store_text};
use super::layout::LayoutHandle;
use super::status::{Status, guard};
use super::workspace::WorkspaceHandle;

/// A checked copy between one buffer and a separate buffer for each index of one of its axes, such
/// as interleaved sound and its channels.
pub struct ChannelPlanHandle(ChannelPlan);

/// Plans a copy from one buffer to a buffer for each index of its `axis`. Each of those has
/// `channel_layout`, whose shape is the source's without that axis.
#[unsafe(no_mangle)]
pub extern "C" fn restride_channel_plan_to_channels(
    source_layout: Option<&LayoutHandle>,
    axis: usize,
    channel_layout: Option<&LayoutHandle>,
    item_size: usize,
    threads: usize,
    result: Option<&mut MaybeUninit<*mut ChannelPlanHandle>>,
) -> Status {
    guard("restride_channel_plan_to_channels", || {
        store_handle(result, || {
            let from = required("source_layout", source_layout)?.plain()?;
            let to = required("channel_layout", channel_layout)?.plain()?;
            check_item_size(item_size)?;
            let plan = ChannelPlan::to_channels(from, axis, to, item_size, options(threads))?;
            Ok(ChannelPlanHandle(plan))
        })
    })
}

/// The reverse of restride_channel_plan_to_channels.
#[unsafe(no_mangle)]
pub extern "C" fn restride_channel_plan_from_channels(
    channel_layout: Option<&LayoutHandle>,
    destination_layout: Option<&LayoutHandle>,
    axis: usize,
    item_size: usize,
    threads: usize,
    result: Option<&mut MaybeUninit<*mut ChannelPlanHandle>>,
) -> Status {
    guard("restride_channel_plan_from_channels", || {
        store_handle(result, || {
            let from = required("channel_layout", channel_layout)?.plain()?;
            let to = required("destination_layout", destination_layout)?.plain()?;
            check_item_size(item_size)?;
            let plan = ChannelPlan::from_channels(from, to, axis, item_size, options(threads))?;
            Ok(ChannelPlanHandle(plan))
        })
    })
}

/// Grows a workspace to all that the plan needs.
#[unsafe(no_mangle)]
pub extern "C" fn restride_channel_plan_prepare(
    plan: Option<&ChannelPlanHandle>,
    workspace: Option<&mut WorkspaceHandle>,
) -> Status {
    guard("restride_channel_plan_prepare", || {
        Ok(required("plan", plan)?.0.prepare(&mut required("workspace", workspace)?.0)?)
    })
}

/// Copies between two arrays of buffers, of which one has a single buffer and the other one for
/// each channel. `source_bytes` and `destination_bytes` are the length of each. No destination may
/// share a byte with another buffer.
///
/// If the workspace is prepared and the plan has one thread, a call that succeeds allocates nothing
/// and takes no lock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_channel_plan_run_in(
    plan: Option<&ChannelPlanHandle>,
    source_count: usize,
    sources: *const *const c_void,
    source_bytes: usize,
    destination_count: usize,
    destinations: *const *mut c_void,
    destination_bytes: usize,
    workspace: Option<&mut WorkspaceHandle>,
) -> Status {
    guard("restride_channel_plan_run_in", || {
        let (plan, workspace) = (&required("plan", plan)?.0, required("workspace", workspace)?);
        let (from, to) = ((sources.cast(), source_count), (destinations.cast(), destination_count));
        let read = |_| (source_bytes, plan.source_bytes());
        let written = |_| (destination_bytes, plan.destination_bytes());
        // SAFETY: the header asks for as many pointers as each count says. The two kinds of pointer
        // have one representation.
        let (from, to) = unsafe {
            let to = buffers("destinations", to, plan.destination_count(), written)?;
            let to = std::slice::from_raw_parts(to.as_ptr().cast(), to.len());
            (buffers("sources", from, plan.source_count(), read)?, to)
        };
        // SAFETY: there is a long enough buffer for each of the plan's, and the header keeps them
        // apart.
        Ok(unsafe { plan.run_raw_in(from, to, &mut workspace.0) }?)
    })
}

/// What the plan will do, in words that may change between versions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_channel_plan_to_string(
    plan: Option<&ChannelPlanHandle>,
    result: *mut c_char,
    capacity: usize,
    needed: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard("restride_channel_plan_to_string", || {
        let plan = &required("plan", plan)?.0;
        // SAFETY: the header asks that `result` have room for `capacity` bytes.
        unsafe { store_text(result, capacity, needed, plan) }
    })
}

/// Frees a plan.
#[unsafe(no_mangle)]
pub extern "C" fn restride_channel_plan_free(plan: Option<Box<ChannelPlanHandle>>) {
    drop(plan);
}
