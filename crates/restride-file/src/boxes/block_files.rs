//! A temporary array that several machines write: a folder with a file for each block.
//!
//! Network file systems can lose bytes when two machines write to one file, so no file has two
//! writers. A block that was never written is then an error, too, and not zeros.

use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;

use restride::Layout;

use super::{Grid, Sink, shape_of};
use crate::codec::Workspace;
use crate::error::{Context, Result};
use crate::io::Region;
use crate::progress::Watch;

#[derive(Clone)]
pub(crate) struct BlockFiles {
    pub(crate) folder: PathBuf,
    pub(crate) grid: Grid,
    pub(crate) item_size: usize,
}

impl BlockFiles {
    fn path(&self, block: &[Range<usize>]) -> PathBuf {
        let corner: String = block.iter().map(|range| format!(".{}", range.start)).collect();
        self.folder.join(format!("block{corner}"))
    }

    pub(super) fn create(&self, block: &[Range<usize>]) -> Result<Region> {
        let path = self.path(block);
        Ok(Region::new(File::create(&path).cannot("create", &path)?, &path))
    }

    pub(super) fn open(&self, block: &[Range<usize>]) -> Result<Region> {
        let path = self.path(block);
        Ok(Region::new(File::open(&path).cannot("open", &path)?, &path))
    }

    /// Reads from `offset`, as if the array were one flat file in C order.
    pub(crate) fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let (shape, size, mut done) = (&self.grid.shape, self.item_size, 0);
        let array = Layout::c_order(shape)?;
        while done < buffer.len() {
            let at = offset as usize + done;
            let along = array.steps().iter().zip(shape);
            let index = along.map(|(&step, count)| at / size / step as usize % count);
            let block = self.grid.block_at(index.clone());
            let within: Vec<_> = index.zip(&block).map(|(at, range)| at - range.start).collect();
            let start = Layout::c_order(shape_of(&block))?.position(within)? * size + at % size;
            // The bytes follow one another in both up to the last axis that the block cuts.
            let cut = block.iter().zip(shape).rposition(|(range, &all)| range.len() < all);
            let run = size * shape_of(&block[cut.unwrap_or(0)..]).iter().product::<usize>();
            let length = (run - start % run).min(buffer.len() - done);
            self.open(&block)?.read(start as u64, &mut buffer[done..][..length])?;
            done += length;
        }
        Ok(())
    }
}

impl Sink for BlockFiles {
    fn write(
        &self,
        block: &[Range<usize>],
        buffer: &[u8],
        _: &mut [Workspace],
        _: &mut Watch<'_>,
    ) -> Result<()> {
        let file = self.create(block)?;
        file.write(0, buffer).and_then(|()| file.check_writes())
    }
}
