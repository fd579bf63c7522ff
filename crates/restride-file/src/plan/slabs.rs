//! Two passes in place of one whose transfers would be tiny.
//!
//! The temporary file has the destination's order, except that a few items which are neighbours in
//! the source stay together. For a transposed matrix, it is a row of narrow slabs of columns. With
//! blocks of B items and slabs of B^(1/3), all four kinds of transfer are B^(2/3) long, where one
//! pass reaches B^(1/2).

use restride::Layout;

use super::Limits;
use super::side::Side;
use super::sweep::Sweep;
use crate::error::Result;

/// The sweeps into and out of a temporary file.
#[derive(Default)]
pub(super) struct Slabs {
    pub(super) first: Vec<Sweep>,
    pub(super) second: Vec<Sweep>,
    items: usize,
}

impl Slabs {
    /// Slabs of about `width` items. The last is a sweep of its own if it is narrower.
    pub(super) fn new(direct: &Sweep, width: usize, limits: &Limits) -> Result<Self> {
        let (source, destination) = (&direct.source, direct.destination.layout());
        let mut slabs = Self::default();
        let mut together = Vec::new();
        let mut room = width;
        for &axis in source.axes() {
            let size = destination.shape()[axis];
            together.push(axis);
            if size <= room {
                room /= size;
                continue;
            }
            let whole = size / room * room;
            for (skip, keep, length) in [(0, whole, room), (whole, size - whole, size - whole)] {
                if keep > 0 {
                    // The slabs lie along a new axis, just outside the one that is cut.
                    let cut = |layout: &Layout| {
                        layout.crop(axis, skip, keep)?.insert_axis(axis)?.chop(
                            axis + 1,
                            length,
                            axis,
                        )
                    };
                    let moved = together.iter().map(|&other| other + usize::from(other >= axis));
                    let together: Vec<_> = moved.collect();
                    slabs.add(cut(source.layout())?, cut(destination)?, &together, limits)?;
                }
            }
            return Ok(slabs);
        }
        slabs.add(source.layout().clone(), destination.clone(), &together, limits)?;
        Ok(slabs)
    }

    fn add(
        &mut self,
        source: Layout,
        destination: Layout,
        together: &[usize],
        limits: &Limits,
    ) -> Result<()> {
        // Repeated items are stored once, and repeated by the second pass.
        let sizes = source.shape().iter().zip(source.steps());
        let stored: Vec<_> = sizes.map(|(&size, &step)| if step == 0 { 1 } else { size }).collect();
        let mut fastest_first = Side::new(destination.clone(), 0).axes().to_vec();
        fastest_first.sort_by_key(|axis| !together.contains(axis));
        let (mut steps, mut items) = (vec![0; stored.len()], 1);
        for axis in fastest_first {
            steps[axis] = items as isize;
            items *= stored[axis];
        }
        let temporary = Layout::new(&stored, steps, self.items)?;
        self.items += items;
        self.second.push(Sweep::new(temporary.broadcast(source.shape())?, destination, limits));
        let source = Layout::new(stored, source.steps(), source.base())?;
        self.first.push(Sweep::new(source, temporary, limits));
        Ok(())
    }
}
