//! Saving a source that the destination is about to overwrite.

use super::plan::Plan;
use crate::allocate::reserve;
use crate::error::Result;
use crate::layout::{Layout, PerAxis};
use crate::plan::Options;

/// The items of a layout, without their repeats along replicated axes.
pub(crate) fn distinct(layout: &Layout) -> Result<Layout> {
    let shape = layout.axes().map(|(size, step)| if step == 0 { 1 } else { size });
    Layout::new(shape.collect::<PerAxis<_>>(), layout.steps(), layout.base())
}

/// Memory that holds a copy of each distinct item of a source, and the layout of the source there.
///
/// # Safety
///
/// The source can be read as [`Plan::run_raw`] asks.
pub(crate) unsafe fn save(
    source: *const u8,
    layout: &Layout,
    item_size: usize,
    options: Options,
) -> Result<(Vec<u8>, Layout)> {
    let items = distinct(layout)?;
    let dense = Layout::c_order(items.shape())?.in_bytes(item_size)?;
    let plan = Plan::with_byte_steps(&items, &dense, item_size, options)?;
    let mut copy = reserve::<u8>("copy", plan.destination_bytes())?;
    // SAFETY: these are the source's items, and the new memory has room for their dense copy.
    unsafe { plan.run_raw(source, copy.as_mut_ptr())? };
    Ok((copy, dense.broadcast(layout.shape())?))
}
