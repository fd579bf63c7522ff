//! Plans that copy to or from a separate buffer for each channel.

use std::mem::MaybeUninit;

use restride::Plan;

use super::arguments::{check_item_size, options, required, store_handle};
use super::copy::PlanHandle;
use super::layout::LayoutHandle;
use super::status::{Status, guard};

/// Plans a copy from one buffer to a buffer for each index of its `axis`. Each of those has
/// `channel_layout`, whose shape is the source's without that axis.
#[unsafe(no_mangle)]
pub extern "C" fn restride_plan_to_channels(
    source_layout: Option<&LayoutHandle>,
    axis: usize,
    channel_layout: Option<&LayoutHandle>,
    item_size: usize,
    threads: usize,
    result: Option<&mut MaybeUninit<*mut PlanHandle>>,
) -> Status {
    guard("restride_plan_to_channels", || {
        store_handle(result, || {
            let from = required("source_layout", source_layout)?.plain()?;
            let to = required("channel_layout", channel_layout)?.plain()?;
            check_item_size(item_size)?;
            let plan = Plan::to_channels(from, axis, to, item_size, options(threads))?;
            Ok(PlanHandle(plan))
        })
    })
}

/// The reverse of restride_plan_to_channels.
#[unsafe(no_mangle)]
pub extern "C" fn restride_plan_from_channels(
    channel_layout: Option<&LayoutHandle>,
    destination_layout: Option<&LayoutHandle>,
    axis: usize,
    item_size: usize,
    threads: usize,
    result: Option<&mut MaybeUninit<*mut PlanHandle>>,
) -> Status {
    guard("restride_plan_from_channels", || {
        store_handle(result, || {
            let from = required("channel_layout", channel_layout)?.plain()?;
            let to = required("destination_layout", destination_layout)?.plain()?;
            check_item_size(item_size)?;
            let plan = Plan::from_channels(from, to, axis, item_size, options(threads))?;
            Ok(PlanHandle(plan))
        })
    })
}
