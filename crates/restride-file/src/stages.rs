//! A chain of operations as the fewest layouts. Each reads the dense result of the one before.

use std::ops::Range;

use restride::{ErrorKind, Layout, NestedLayout, Slice};

use crate::error::Result;
use crate::operation::Operation;

/// The stages before the last, and the last.
pub(crate) fn stages(
    source: &Layout,
    operations: &[Operation],
) -> Result<(Vec<NestedLayout>, NestedLayout)> {
    let (mut finished, mut current) = (Vec::new(), NestedLayout::new(source)?);
    for operation in operations {
        current = match operation.apply(&current) {
            Err(error)
                if error.layout_error().is_some_and(|e| e.kind() == ErrorKind::NeedsCopy) =>
            {
                let (stage, next) = match operation {
                    Operation::Slice(slices) => slice_in_two(&current, slices)?,
                    _ => {
                        let dense = NestedLayout::new(&Layout::c_order(current.shape())?)?;
                        (current, operation.apply(&dense)?)
                    }
                };
                finished.push(stage);
                next
            }
            applied => applied?,
        };
    }
    Ok((finished, current))
}

/// A box around the slice, which is one layout, and the slice of that box's dense copy. A small
/// piece of a huge tiling then costs little more than its own size.
fn slice_in_two(layout: &NestedLayout, slices: &[Slice]) -> Result<(NestedLayout, NestedLayout)> {
    let shape = layout.shape();
    let mut around = layout.clone();
    let mut corner = Vec::new();
    for axis in 0..shape.len() {
        // Positions in this layout are the indices along `axis`.
        let steps: Vec<_> = (0..shape.len()).map(|other| isize::from(other == axis)).collect();
        let indices = Layout::new(shape, steps, 0)?.slice(slices)?;
        let wanted = indices.min_position().unwrap_or(0)..indices.buffer_len();
        let start;
        (start, around) = crop_around(&around, axis, wanted);
        corner.push(start);
    }
    let dense = Layout::c_order(around.shape())?;
    let extended = Layout::new(shape, dense.steps(), 0)?;
    let sliced = extended.slice(slices)?;
    let base = sliced.base() - extended.position(corner)?;
    Ok((around, NestedLayout::new(&Layout::new(sliced.shape(), sliced.steps(), base)?)?))
}

/// Crops `axis` to the shortest run of whole parts that covers `wanted`, and says where it starts.
fn crop_around(layout: &NestedLayout, axis: usize, wanted: Range<usize>) -> (usize, NestedLayout) {
    let inner_items: usize = layout.shape()[axis + 1..].iter().product();
    let items_in_parts = layout.parts().shape().iter().rev().scan(1, |items, &size| {
        *items *= size;
        Some(*items)
    });
    let rounds = items_in_parts.map(|items| items / inner_items).filter(|&round| round > 1);
    let cropped = [1].into_iter().chain(rounds).find_map(|round| {
        let (start, end) = (wanted.start / round * round, wanted.end.next_multiple_of(round));
        let mut slices = vec![Slice::from(..); axis];
        slices.push((start as isize..end as isize).into());
        Some((start, layout.slice(slices).ok()?))
    });
    cropped.unwrap_or_else(|| (0, layout.clone()))
}
