//! A temporary array that is written by the blocks of one grid and read by those of another.
//!
//! The cuts of both grids together make *cells*. Each cell is stored in one piece, so it is one
//! transfer each way, and every block of either grid is made of whole cells. The cells of a file lie
//! in C order with nothing between them, so a cell's place follows from its corner and its shape.

use std::ops::Range;

use restride::Layout;
use restride::internal::AxisNeed;

use super::{BlockFiles, Grid, Sink, Slabs, Source, combinations, copy, shape_of, window};
use crate::codec::Workspace;
use crate::error::Result;
use crate::io::Region;
use crate::progress::Watch;

pub(crate) struct Cells {
    /// The grid that writes, and then all that cut the blocks which read.
    pub(crate) grids: Vec<Grid>,
    pub(crate) item_size: usize,
    pub(crate) storage: Storage,
}

pub(crate) enum Storage {
    Slabs(Slabs),
    /// Each block that is written has its cells in a file of its own.
    Blocks(BlockFiles),
}

struct Cell {
    /// The box of the array that its file holds.
    home: Vec<Range<usize>>,
    offset: u64,
    bytes: usize,
    alone: Layout,
    in_block: Layout,
}

impl Cells {
    fn of_block(&self, block: &[Range<usize>]) -> impl Iterator<Item = Result<Cell>> {
        let cut = |(axis, range): (usize, &Range<usize>)| {
            let from = |start: usize| {
                let ends = self.grids.iter().map(|grid| grid.range_at(axis, start).end);
                ends.min().filter(|_| start < range.end).map(|end| start..end)
            };
            std::iter::successors(from(range.start), |cell| from(cell.end)).collect()
        };
        let cuts: Vec<Vec<_>> = block.iter().enumerate().map(cut).collect();
        combinations(cuts.iter().map(|cells| 0..cells.len()).collect()).map(move |places| {
            let cell: Vec<_> = cuts.iter().zip(places).map(|(cuts, at)| cuts[at].clone()).collect();
            let homes = match &self.storage {
                Storage::Slabs(slabs) => &slabs.grid,
                Storage::Blocks(files) => &files.grid,
            };
            let home = homes.block_at(cell.iter().map(|it| it.start));
            let (mut offset, mut bytes) = (0, self.item_size);
            for (range, home) in cell.iter().zip(&home) {
                offset = offset * home.len() + (range.start - home.start) * bytes;
                bytes *= range.len();
            }
            let axes =
                cell.iter().zip(block).map(|(cell, all)| (cell.start - all.start, cell.len(), 1));
            let in_block = window(&Layout::c_order(shape_of(block))?, axes)?;
            Ok(Cell {
                home,
                offset: offset as u64,
                bytes,
                alone: Layout::c_order(shape_of(&cell))?,
                in_block,
            })
        })
    }
}

impl Source for Cells {
    fn read(
        &self,
        selection: &[AxisNeed],
        buffer: &mut [u8],
        workspaces: &mut [Workspace],
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let block: Vec<_> = selection.iter().map(|need| need.ranges[0].clone()).collect();
        if let Storage::Slabs(slabs) = &self.storage {
            for cell in self.of_block(&block) {
                cell.map(|cell| slabs.file(&cell.home).prefetch(cell.offset, cell.bytes))?;
            }
        }
        self.of_block(&block).try_for_each(|cell| {
            let cell = cell?;
            let stored = workspaces[0].buffers[0].sized(cell.bytes)?;
            match &self.storage {
                Storage::Slabs(slabs) => {
                    slabs.file(&cell.home).read(cell.offset, stored)?;
                    slabs.release(&cell.home, cell.bytes);
                }
                Storage::Blocks(files) => files.open(&cell.home)?.read(cell.offset, stored)?,
            }
            copy((stored, &cell.alone), (buffer, &cell.in_block), self.item_size)?;
            watch.advance(0)
        })
    }
}

impl Sink for Cells {
    fn write(
        &self,
        block: &[Range<usize>],
        buffer: &[u8],
        workspaces: &mut [Workspace],
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let mut write_cells = |file_of: &dyn Fn(&Cell) -> Region| {
            self.of_block(block).try_for_each(|cell| {
                let cell = cell?;
                let stored = workspaces[0].buffers[0].sized(cell.bytes)?;
                copy((buffer, &cell.in_block), (stored, &cell.alone), self.item_size)?;
                file_of(&cell).write(cell.offset, stored)?;
                watch.advance(0)
            })
        };
        match &self.storage {
            Storage::Slabs(slabs) => write_cells(&|cell| slabs.file(&cell.home)),
            Storage::Blocks(files) => {
                let file = files.create(block)?;
                write_cells(&|_| file.clone())?;
                file.check_writes()
            }
        }
    }
}
