//! Copying a part of one buffer into a part of another.

use restride::{Layout, Options, Plan};

use crate::error::Result;

/// The part of `layout` that has `count` indices from `start`, `step` apart, on each axis.
pub(crate) fn window(
    layout: &Layout,
    axes: impl Iterator<Item = (usize, usize, usize)>,
) -> Result<Layout> {
    let (mut corner, mut shape, mut steps) = (Vec::new(), Vec::new(), Vec::new());
    for ((start, count, step), &old) in axes.zip(layout.steps()) {
        corner.push(start);
        shape.push(count);
        steps.push(if count > 1 { old * step as isize } else { old });
    }
    Ok(Layout::new(shape, steps, layout.position(corner)?)?)
}

/// Copies items between two buffers, on this thread. The layouts count items.
pub(crate) fn copy(
    (source, from): (&[u8], &Layout),
    (destination, to): (&mut [u8], &Layout),
    item_size: usize,
) -> Result<()> {
    Ok(Plan::new(from, to, item_size, Options::new().threads(1))?.run_bytes(source, destination)?)
}
