//! Fractal heaps, which hold the links of large groups, many attributes, and shared messages.
//!
//! A heap is a table of blocks. Its first two rows have blocks of one size, and each later row
//! doubles that. Past some size, a block is such a table itself.

use super::block::{Block, number, width_for};
use super::btree2::Btree2;
use super::checksum::is_checksum_of;
use super::file::Reader;
use crate::error::{Result, ensure};

pub(super) struct FractalHeap<'a> {
    reader: &'a Reader,
    head: Block,
    id_bytes: usize,
    has_checksums: bool,
    /// The tree of the objects that are too large for a block.
    huge: Option<u64>,
    /// The table's columns, its first blocks' size and its largest blocks' size, as powers of two.
    column_bits: u32,
    first_bits: u32,
    largest_bits: u32,
    offset_width: usize,
    length_width: usize,
    root: Option<u64>,
    /// 0 if the root holds objects itself.
    rows: u32,
    /// The block that was used last, with its offset in the heap.
    last: Option<(u64, Block)>,
}

impl<'a> FractalHeap<'a> {
    pub(super) fn open(reader: &'a Reader, address: u64) -> Result<Self> {
        const WHAT: &str = "fractal heap";
        let widths = reader.file.widths;
        let mut start = reader.block(address, 9, WHAT)?.opening("FRHP")?;
        let (id_bytes, position) = (start.count(2)?, start.position());
        let is_plain = start.count(2)? == 0;
        ensure!(is_plain, Format, "a compressed heap, at byte {position}, is not supported");
        let mut head =
            reader.checked(address, 22 + 3 * widths.address + 12 * widths.length, WHAT)?;
        let has_checksums = head.skip(9)?.byte()? & 2 != 0;
        let largest_object = head.number(4)?;
        let huge = head.skip(widths.length)?.optional_address()?;
        let columns = head.skip(widths.address + 9 * widths.length)?.number(2)?;
        let sizes = [columns, head.length()?, head.length()?];
        let heap_bits = head.count(2)?;
        let (root, rows) = (head.skip(2)?.optional_address()?, head.number(2)? as u32);
        let [column_bits, first_bits, largest_bits] = sizes.map(u64::trailing_zeros);
        let is_sound = sizes.iter().all(|size| size.is_power_of_two())
            && first_bits <= largest_bits
            && column_bits + first_bits + rows < 64
            && heap_bits <= 64;
        head.require(is_sound, "its sizes are impossible")?;
        Ok(Self {
            reader,
            head,
            id_bytes,
            has_checksums,
            huge,
            column_bits,
            first_bits,
            largest_bits,
            offset_width: heap_bits.div_ceil(8),
            length_width: (largest_bits.div_ceil(8) as usize).min(width_for(largest_object)),
            root,
            rows,
            last: None,
        })
    }

    /// A key by which to sort IDs, so that each block is read only once.
    pub(super) fn place_of(&self, id: &Block) -> u64 {
        id.rest().get(1..=self.offset_width).map_or(0, number)
    }

    pub(super) fn object(&mut self, mut id: Block) -> Result<Block> {
        let first = id.byte()?;
        match first >> 4 {
            0 => self.in_block(id.number(self.offset_width)?, id.count(self.length_width)?),
            1 => self.outside(id),
            // So small an object lies in its ID.
            2 if self.id_bytes <= 18 => id.take(usize::from(first & 15) + 1),
            _ => Err(id.damaged("it names an unknown kind of object")),
        }
    }

    fn outside(&self, mut id: Block) -> Result<Block> {
        let widths = id.widths;
        if self.id_bytes <= widths.address + widths.length {
            let missing = || self.head.damaged("a large object is missing");
            let key = id.number(id.left().min(8))?;
            let tree = Btree2::open(self.reader, self.huge.ok_or_else(missing)?, &[1])?;
            let compare = |mut record: Block| {
                Ok(record.skip(widths.address + widths.length)?.length()?.cmp(&key))
            };
            id = tree.find(self.reader, compare)?.ok_or_else(missing)?;
        }
        self.reader.block(id.address()?, id.count(widths.length)?, "heap object")
    }

    fn in_block(&mut self, offset: u64, length: usize) -> Result<Block> {
        let holds =
            |(start, block): &(u64, Block)| offset.wrapping_sub(*start) < block.left() as u64;
        let last = self.last.take().filter(holds).map_or_else(|| self.find_block(offset), Ok)?;
        let (start, block) = self.last.insert(last);
        block.clone().skip(usize::try_from(offset - *start).unwrap_or(usize::MAX))?.take(length)
    }

    fn find_block(&self, offset: u64) -> Result<(u64, Block)> {
        let missing = || self.head.damaged("an object lies outside its blocks");
        let width = self.head.widths.address;
        let head_bytes = 5 + width + self.offset_width;
        let row_bits = self.column_bits + self.first_bits;
        let (mut address, mut rows) = (self.root.ok_or_else(missing)?, self.rows);
        let (mut start, mut size_bits) = (0, self.first_bits);
        while rows > 0 {
            let row = ((offset - start) >> row_bits).checked_ilog2().map_or(0, |bits| bits + 1);
            if row >= rows {
                return Err(missing());
            }
            size_bits = self.first_bits + row.saturating_sub(1);
            start += if row == 0 { 0 } else { 1 << (row_bits + row - 1) };
            let column = (offset - start) >> size_bits;
            start += column << size_bits;
            let length = head_bytes + ((rows as usize) << self.column_bits) * width;
            let mut table = self.reader.checked(address, length, "heap block")?;
            table.signature("FHIB")?.skip(head_bytes - 4)?;
            let nth = ((row as usize) << self.column_bits) + column as usize;
            address = table.entry(nth, width)?.address()?;
            rows = match size_bits <= self.largest_bits {
                true => 0,
                false => size_bits.checked_sub(row_bits).ok_or_else(missing)? + 1,
            };
        }
        let size = 1_usize.checked_shl(size_bits).unwrap_or(usize::MAX);
        let block = self.reader.block(address, size, "heap block")?;
        let mut head = block.clone();
        head.signature("FHDB")?.skip(head_bytes - 4)?;
        if self.has_checksums {
            // It covers the whole block, with zeros in its own place.
            let (stated, mut bytes) = (head.number(4)?, block.rest().to_vec());
            bytes[head_bytes..][..4].fill(0);
            block.require(is_checksum_of(stated, &bytes), "its checksum is wrong")?;
        }
        Ok((start, block))
    }
}
