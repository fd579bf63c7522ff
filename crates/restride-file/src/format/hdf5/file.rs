//! The superblock, and reading the blocks of metadata that addresses lead to.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use super::block::{Block, Widths};
use super::checksum::is_checksum_of;
use crate::error::{Result, ensure, fault};
use crate::format::room::Room;
use crate::io::Region;

pub(in crate::format) const MAGIC: &[u8] = b"\x89HDF\r\n\x1a\n";
/// What a reader keeps of the blocks that it read last, which covers a path through any index.
pub(super) const RECENT_BYTES: usize = 256 << 10;
const RECENT_BLOCKS: usize = 32;
const CHECKSUM_BYTES: usize = 4;

#[derive(Clone)]
pub(super) struct File {
    pub(super) region: Region,
    pub(super) length: u64,
    /// The byte that addresses count from, which follows any user block.
    pub(super) base: u64,
    pub(super) widths: Widths,
    /// The object header of the root group.
    pub(super) root: u64,
    /// The object header that extends the superblock.
    pub(super) extension: Option<u64>,
    pub(super) room: Room,
}

/// Where the superblock is: at the start, or after a user block of 512 bytes times a power of two.
pub(in crate::format) fn find_superblock(region: &Region, length: u64) -> Result<Option<u64>> {
    let region = region.opened()?;
    let starts = [0].into_iter().chain((9..63).map(|bits| 1_u64 << bits));
    for start in starts.take_while(|start| start + MAGIC.len() as u64 <= length) {
        if region.bytes(start, MAGIC.len())? == MAGIC {
            return Ok(Some(start));
        }
    }
    Ok(None)
}

fn verify(block: &Block, length: usize) -> Result<Block> {
    let mut rest = block.clone();
    let covered = rest.take(length)?;
    let is_right = is_checksum_of(rest.number(CHECKSUM_BYTES)?, covered.rest());
    block.require(is_right, "its checksum is wrong").map(|()| covered)
}

impl File {
    pub(super) fn open(region: Region, length: u64, base: u64, room: Room) -> Result<Self> {
        let bytes = region.bytes(base, (length - base).min(128) as usize)?;
        let whole = Block::new(bytes, base, "superblock", Widths { address: 8, length: 8 });
        let mut block = whole.clone();
        let version = block.skip(MAGIC.len())?.version("superblock", 0..=3)?;
        block.skip(if version < 2 { 4 } else { 0 })?;
        let widths = Widths { address: block.count(1)?, length: block.count(1)? };
        for width in [widths.address, widths.length] {
            ensure!(
                matches!(width, 2 | 4 | 8),
                Format,
                "the superblock asks for addresses or lengths of {width} bytes, which are not supported"
            );
        }
        block.widths = widths;
        let stated_base = block.skip([9, 13, 1, 1][usize::from(version)])?.address()?;
        let extension = block.optional_address()?.filter(|_| version >= 2);
        let stated_end = block.address()?;
        let root = block.skip(if version < 2 { widths.address + widths.length } else { 0 })?;
        let root = root.address()?;
        if version >= 2 {
            verify(&whole, whole.left() - block.left())?;
        }
        // A user block may have been added or cut off since the base was stated.
        let end = stated_end.saturating_sub(stated_base).saturating_add(base);
        ensure!(
            end <= length,
            Format,
            "the file is truncated: its superblock states {end} bytes, but there are {length}"
        );
        Ok(Self { region, length, base, widths, root, extension, room })
    }

    /// The byte of the file at `address`, from where `length` bytes of `what` must lie within it.
    pub(super) fn locate(&self, address: u64, length: u64, what: &str) -> Result<u64> {
        let (start, end) = (self.base.saturating_add(address), self.length);
        ensure!(
            start.saturating_add(length) <= end,
            Format,
            "the {what} of {length} bytes at byte {start} passes the end of the file, at {end}"
        );
        Ok(start)
    }

    /// For a task that reads each block about once. In a damaged file, blocks that lead to each
    /// other could make that last for ever.
    pub(super) fn reader(&self) -> Result<Reader> {
        let reader = self.reader_of_items()?;
        reader.allowance.set(self.length.min(1 << 30) * 16 + (16 << 20));
        Ok(reader)
    }

    /// For looking up chunks and strings, which may read a block many times.
    pub(super) fn reader_of_items(&self) -> Result<Reader> {
        Ok(Reader {
            file: self.clone(),
            open: self.region.opened()?,
            recent: RefCell::default(),
            allowance: u64::MAX.into(),
        })
    }
}

/// An open file, for one thread.
pub(super) struct Reader {
    pub(super) file: File,
    /// The file's own region may be one that is closed between uses.
    pub(super) open: Region,
    /// Each has its address, and whether its checksum was verified. The newest comes first.
    recent: RefCell<VecDeque<(u64, bool, Block)>>,
    /// How many more bytes it may hand out.
    allowance: Cell<u64>,
}

impl Reader {
    pub(super) fn block(&self, address: u64, length: usize, what: &'static str) -> Result<Block> {
        self.fetch(address, length, false, what)
    }

    /// A block that is followed by its checksum.
    pub(super) fn checked(&self, address: u64, length: usize, what: &'static str) -> Result<Block> {
        self.fetch(address, length, true, what)
    }

    /// The start of a block whose length is not yet known.
    pub(super) fn start_of(&self, address: u64, most: usize, what: &'static str) -> Result<Block> {
        let left = self.file.length - self.file.locate(address, 1, what)?;
        self.block(address, left.min(most as u64) as usize, what)
    }

    fn fetch(
        &self,
        address: u64,
        length: usize,
        is_checked: bool,
        what: &'static str,
    ) -> Result<Block> {
        let stored = length.saturating_add(if is_checked { CHECKSUM_BYTES } else { 0 });
        let start = self.file.locate(address, stored as u64, what)?;
        self.file.room.check_metadata(stored, format_args!("the {what} at byte {start}"))?;
        let endless =
            || fault!(Format, "the metadata leads to the {what} at byte {start} without end");
        let allowance = self.allowance.get().checked_sub(stored.max(64) as u64);
        self.allowance.set(allowance.ok_or_else(endless)?);
        let mut recent = self.recent.borrow_mut();
        let is_it =
            |it: &(u64, bool, Block)| (it.0, it.1, it.2.left()) == (address, is_checked, length);
        if let Some(found) = recent.iter().position(is_it).and_then(|nth| recent.remove(nth)) {
            recent.push_front(found);
            return Ok(recent[0].2.clone());
        }
        let block = Block::new(self.open.bytes(start, stored)?, start, what, self.file.widths);
        let block = if is_checked { verify(&block, length)? } else { block };
        if length <= RECENT_BYTES / 2 {
            recent.push_front((address, is_checked, block.clone()));
            let mut bytes = 0;
            recent.truncate(RECENT_BLOCKS);
            recent.retain(|it| {
                bytes += it.2.left();
                bytes <= RECENT_BYTES
            });
        }
        Ok(block)
    }
}
