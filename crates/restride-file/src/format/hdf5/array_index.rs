//! The two indexes of chunks that are arrays of entries: the fixed one, and the extensible one.
//!
//! Both cut a long block of entries into pages, each with a checksum, and have a bit for each page
//! that says whether it has been written.

use super::block::Block;
use super::file::Reader;
use crate::error::Result;

const WHAT: &str = "index of chunks";
/// A block's signature, version and client, before the address of its header.
const HEAD_BYTES: usize = 6;

#[derive(Clone, Copy)]
struct Pages {
    entry_bytes: usize,
    /// The entries in a page.
    size: u64,
}

fn times(count: u64, size: usize) -> usize {
    usize::try_from(count).unwrap_or(usize::MAX).saturating_mul(size)
}

/// The `body` bytes of a block, after a head that has `more` bytes than usual.
fn body_of(
    reader: &Reader,
    address: u64,
    signature: &str,
    [more, body]: [usize; 2],
) -> Result<Block> {
    let head = HEAD_BYTES + reader.file.widths.address + more;
    let mut block = reader.checked(address, body.saturating_add(head), WHAT)?.opening(signature)?;
    block.skip(head - 5)?;
    Ok(block)
}

fn is_set(bits: &Block, nth: u64) -> Result<bool> {
    Ok(bits.entry(times(nth / 8, 1), 1)?.byte()? & 0x80 >> (nth % 8) != 0)
}

impl Pages {
    fn new(head: &Block, entry_bytes: usize, bits: u8) -> Result<Self> {
        head.require(entry_bytes >= head.widths.address && bits < 32, "its sizes are impossible")?;
        Ok(Self { entry_bytes, size: 1 << bits })
    }

    /// Entry `nth` of `count`, in pages that follow a block with `body` bytes after its usual head.
    fn entry(
        self,
        reader: &Reader,
        block: u64,
        body: usize,
        [nth, count]: [u64; 2],
    ) -> Result<Block> {
        let first = (HEAD_BYTES + reader.file.widths.address + 4 + body) as u64;
        let (page, page_bytes) = (nth / self.size, self.size * self.entry_bytes as u64 + 4);
        let address = block.saturating_add(first).saturating_add(page.saturating_mul(page_bytes));
        let length = times(self.size.min(count - page * self.size), self.entry_bytes);
        reader.checked(address, length, WHAT)?.entry((nth % self.size) as usize, self.entry_bytes)
    }
}

pub(super) struct FixedArray {
    head: Block,
    pages: Pages,
    count: u64,
    block: Option<u64>,
}

impl FixedArray {
    pub(super) fn open(reader: &Reader, address: u64) -> Result<Self> {
        let widths = reader.file.widths;
        let length = 8 + widths.length + widths.address;
        let mut head = reader.checked(address, length, WHAT)?.opening("FAHD")?;
        let (entry_bytes, bits) = (head.skip(1)?.count(1)?, head.byte()?);
        let pages = Pages::new(&head, entry_bytes, bits)?;
        Ok(Self { pages, count: head.length()?, block: head.optional_address()?, head })
    }

    pub(super) fn entry(&self, reader: &Reader, nth: u64) -> Result<Option<Block>> {
        let (Self { pages, count, .. }, Some(block)) = (self, self.block) else { return Ok(None) };
        self.head.require(nth < *count, "it has fewer entries than there are chunks")?;
        if *count <= pages.size {
            let entries = body_of(reader, block, "FADB", [0, times(*count, pages.entry_bytes)])?;
            return entries.entry(nth as usize, pages.entry_bytes).map(Some);
        }
        let bytes = times(count.div_ceil(pages.size).div_ceil(8), 1);
        let is_written = is_set(&body_of(reader, block, "FADB", [0, bytes])?, nth / pages.size)?;
        is_written.then(|| pages.entry(reader, block, bytes, [nth, *count])).transpose()
    }
}

/// Its first entries are in its root. The rest form *levels*, each twice as long as the last, which
/// alternately have longer blocks and more of them. The root lists the blocks of the first levels,
/// and has for each later level a block that lists them.
pub(super) struct ExtensibleArray {
    head: Block,
    pages: Pages,
    entries_in_root: u64,
    /// The entries in a block of level 0.
    least_entries: u64,
    levels: u32,
    levels_in_root: u32,
    /// The width of the offset that most blocks state.
    offset_width: usize,
    /// One more than the last entry that was set.
    count: u64,
    root: Option<u64>,
}

/// How many blocks the levels before this one have.
fn blocks_before(level: u32) -> u64 {
    (0..level).map(|level| 1 << (level / 2)).sum()
}

impl ExtensibleArray {
    pub(super) fn open(reader: &Reader, address: u64) -> Result<Self> {
        let widths = reader.file.widths;
        let length = 12 + 6 * widths.length + widths.address;
        let mut head = reader.checked(address, length, WHAT)?.opening("EAHD")?;
        let (entry_bytes, bits) = (head.skip(1)?.count(1)?, u32::from(head.byte()?));
        let (entries_in_root, least_entries) = (head.number(1)?, head.number(1)?);
        let (least_blocks, page_bits) = (head.number(1)?, head.byte()?);
        let levels = (bits + 1).saturating_sub(least_entries.trailing_zeros());
        let levels_in_root = 2 * least_blocks.trailing_zeros();
        let is_sound = least_entries.is_power_of_two()
            && least_blocks.is_power_of_two()
            && bits <= 64
            && levels_in_root <= levels;
        head.require(is_sound, "its sizes are impossible")?;
        Ok(Self {
            pages: Pages::new(&head, entry_bytes, page_bits)?,
            entries_in_root,
            least_entries,
            levels,
            levels_in_root,
            offset_width: bits.div_ceil(8) as usize,
            count: head.skip(4 * widths.length)?.length()?,
            root: head.skip(widths.length)?.optional_address()?,
            head,
        })
    }

    pub(super) fn entry(&self, reader: &Reader, nth: u64) -> Result<Option<Block>> {
        let Some(root) = self.root.filter(|_| nth < self.count) else { return Ok(None) };
        let (width, pages) = (self.head.widths.address, self.pages);
        let blocks_in_root = blocks_before(self.levels_in_root);
        let entries = times(self.entries_in_root, pages.entry_bytes);
        let addresses = blocks_in_root + u64::from(self.levels - self.levels_in_root);
        let mut root = body_of(reader, root, "EAIB", [0, entries + times(addresses, width)])?;
        let Some(nth) = nth.checked_sub(self.entries_in_root) else {
            return root.entry(nth as usize, pages.entry_bytes).map(Some);
        };
        root.skip(entries)?;
        let address_in =
            |list: &Block, nth: u64| list.entry(times(nth, 1), width)?.optional_address();
        let level = (nth / self.least_entries + 1).ilog2();
        self.head.require(level < self.levels, "it has fewer entries than there are chunks")?;
        let nth = nth - ((1 << level) - 1) * self.least_entries;
        let count = self.least_entries << level.div_ceil(2);
        let (block, nth, is_paged) = (nth / count, nth % count, count > pages.size);
        let block = if level < self.levels_in_root {
            self.head.require(!is_paged, "its pages are too small")?;
            address_in(&root, blocks_before(level) + block)?
        } else {
            let list = address_in(&root, blocks_in_root + u64::from(level - self.levels_in_root))?;
            let Some(list) = list else { return Ok(None) };
            let (blocks, page_count) =
                (1 << (level / 2), if is_paged { count / pages.size } else { 0 });
            let bit_bytes = times(blocks, times(page_count.div_ceil(8), 1));
            let length = bit_bytes.saturating_add(times(blocks, width));
            let mut list = body_of(reader, list, "EASB", [self.offset_width, length])?;
            let bits = list.take(bit_bytes)?;
            if is_paged && !is_set(&bits, block * page_count + nth / pages.size)? {
                return Ok(None);
            }
            address_in(&list, block)?
        };
        let entry = |block: u64| match is_paged {
            true => pages.entry(reader, block, self.offset_width, [nth, count]),
            false => body_of(
                reader,
                block,
                "EADB",
                [self.offset_width, times(count, pages.entry_bytes)],
            )?
            .entry(nth as usize, pages.entry_bytes),
        };
        block.map(entry).transpose()
    }
}
