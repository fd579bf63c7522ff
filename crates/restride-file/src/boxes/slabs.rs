//! The temporary files that hold cells on one machine.
//!
//! Each holds a *slab*: some of the reading pass's blocks in a row. Writers then seldom wait for
//! one file's lock. And a slab that has been read is deleted at once, so the target can have its
//! room in the page cache and on the disk.

use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Grid, shape_of};
use crate::error::Result;
use crate::io::Region;

const MOST_SLABS: usize = 8;

pub(crate) struct Slabs {
    pub(super) grid: Grid,
    /// The only axis that the grid cuts.
    axis: usize,
    slabs: Vec<Mutex<Slab>>,
}

struct Slab {
    file: Option<Region>,
    unread_bytes: u64,
}

impl Slabs {
    /// Files in `folder`, for an array of which each block of `reading` will be read once.
    pub(crate) fn new(folder: &Path, reading: &Grid, item_size: usize) -> Result<Self> {
        let mut grid = Grid::new(&reading.shape, &reading.shape);
        let axis = reading.counts().iter().position(|&count| count > 1);
        if let Some(axis) = axis {
            grid.block[axis] = reading.block[axis] * reading.count_along(axis).div_ceil(MOST_SLABS);
            grid.shift[axis] = reading.shift[axis];
        }
        let create = |slab: Vec<Range<usize>>| {
            let file = Region::temporary(folder)?;
            let unread_bytes = (shape_of(&slab).iter().product::<usize>() * item_size) as u64;
            file.reserve(unread_bytes)?;
            Ok(Mutex::new(Slab { file: Some(file), unread_bytes }))
        };
        let slabs = grid.blocks().map(create).collect::<Result<_>>()?;
        Ok(Self { grid, axis: axis.unwrap_or(0), slabs })
    }

    fn slab(&self, home: &[Range<usize>]) -> MutexGuard<'_, Slab> {
        let place = self.grid.places_within(home).get(self.axis).map_or(0, |places| places.start);
        self.slabs[place].lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The file of the slab that is the box `home`.
    pub(super) fn file(&self, home: &[Range<usize>]) -> Region {
        self.slab(home).file.clone().expect("no cell is read twice")
    }

    /// Counts so many more bytes of that slab as read, and deletes it if they were its last.
    pub(super) fn release(&self, home: &[Range<usize>], bytes: usize) {
        let mut slab = self.slab(home);
        slab.unread_bytes -= bytes as u64;
        if slab.unread_bytes == 0 {
            slab.file = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_slab_is_deleted_with_its_last_block() {
        let reading = Grid { shape: vec![3, 100, 6], block: vec![3, 7, 4], shift: vec![0, 5, 0] };
        let slabs = Slabs::new(&std::env::temp_dir(), &reading, 2).unwrap();
        let left = || slabs.slabs.iter().filter(|it| it.lock().unwrap().file.is_some()).count();
        assert_eq!(left(), MOST_SLABS);
        for (nth, block) in reading.blocks().enumerate() {
            // A slab has two rows of two blocks, and the last has one row.
            assert_eq!(left(), MOST_SLABS - nth / 4);
            let home = slabs.grid.block_at(block.iter().map(|range| range.start));
            slabs.release(&home, 2 * shape_of(&block).iter().product::<usize>());
        }
        assert_eq!(left(), 0);
    }
}
