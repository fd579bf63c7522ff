//! B-trees of version 2, which hold records of one size in all their nodes.

use std::cmp::Ordering;

use super::block::{Block, width_for};
use super::file::Reader;
use crate::error::Result;

/// A node's signature, version and type.
const HEAD_BYTES: usize = 6;
/// No tree of 2^64 records is deeper.
const MAX_DEPTH: usize = 64;

pub(super) struct Btree2 {
    pub(super) record_bytes: usize,
    root: Option<Pointer>,
    /// The width of the number of records in a child.
    count_width: usize,
    /// The size of a pointer to a child, in a node of each depth. Leaves have depth 0.
    pointer_bytes: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Pointer {
    address: u64,
    records: usize,
    depth: usize,
}

impl Btree2 {
    /// It must be of one of these `kinds`.
    pub(super) fn open(reader: &Reader, address: u64, kinds: &[u8]) -> Result<Self> {
        let widths = reader.file.widths;
        let length = 18 + widths.address + widths.length;
        let mut head = reader.checked(address, length, "B-tree header")?.opening("BTHD")?;
        let (kind, node_bytes) = (head.byte()?, head.number(4)?);
        let (record_bytes, depth) = (head.count(2)?, head.count(2)?);
        let is_sound = kinds.contains(&kind) && record_bytes > 0 && depth <= MAX_DEPTH;
        head.require(is_sound, "its type or its sizes are impossible")?;
        let (root, records) = (head.skip(2)?.optional_address()?, head.count(2)?);
        // The widths of the counts are not stored. They follow from what full nodes would hold.
        let capacity = |pointer: usize| {
            node_bytes.saturating_sub((HEAD_BYTES + 4 + pointer) as u64)
                / (record_bytes + pointer) as u64
        };
        let (mut total, count_width) = (capacity(0), width_for(capacity(0)));
        let mut pointer_bytes = vec![0];
        for depth in 1..=depth {
            let pointer =
                widths.address + count_width + if depth > 1 { width_for(total) } else { 0 };
            total = total.saturating_mul(capacity(pointer) + 1).saturating_add(capacity(pointer));
            pointer_bytes.push(pointer);
        }
        let root = root.map(|address| Pointer { address, records, depth });
        Ok(Self { record_bytes, root, count_width, pointer_bytes })
    }

    /// A node's records, and its pointers.
    fn node(&self, reader: &Reader, node: Pointer) -> Result<(Block, Block)> {
        let records = node.records.saturating_mul(self.record_bytes);
        let pointers =
            node.records.saturating_add(1).saturating_mul(self.pointer_bytes[node.depth]);
        let length = records.saturating_add(pointers).saturating_add(HEAD_BYTES);
        let signature = if node.depth == 0 { "BTLF" } else { "BTIN" };
        let mut block = reader.checked(node.address, length, "B-tree node")?.opening(signature)?;
        Ok((block.skip(1)?.take(records)?, block))
    }

    fn child(&self, parent: Pointer, pointers: &Block, nth: usize) -> Result<Option<Pointer>> {
        let Some(depth) = parent.depth.checked_sub(1) else { return Ok(None) };
        let mut entry = pointers.entry(nth, self.pointer_bytes[parent.depth])?;
        Ok(Some(Pointer {
            address: entry.address()?,
            records: entry.count(self.count_width)?,
            depth,
        }))
    }

    /// Visits every record, in no particular order.
    pub(super) fn for_each(
        &self,
        reader: &Reader,
        mut visit: impl FnMut(Block) -> Result<()>,
    ) -> Result<()> {
        self.root.map_or(Ok(()), |root| self.walk(reader, root, &mut visit))
    }

    fn walk(
        &self,
        reader: &Reader,
        node: Pointer,
        visit: &mut dyn FnMut(Block) -> Result<()>,
    ) -> Result<()> {
        let (records, pointers) = self.node(reader, node)?;
        (0..node.records).try_for_each(|nth| visit(records.entry(nth, self.record_bytes)?))?;
        (0..=node.records).try_for_each(|nth| match self.child(node, &pointers, nth)? {
            Some(child) => self.walk(reader, child, visit),
            None => Ok(()),
        })
    }

    /// `compare` says how a record stands to the one sought.
    pub(super) fn find(
        &self,
        reader: &Reader,
        compare: impl Fn(Block) -> Result<Ordering>,
    ) -> Result<Option<Block>> {
        let mut next = self.root;
        while let Some(node) = next {
            let (records, pointers) = self.node(reader, node)?;
            let (mut low, mut high) = (0, node.records);
            while low < high {
                let middle = low.midpoint(high);
                let record = records.entry(middle, self.record_bytes)?;
                match compare(record.clone())? {
                    Ordering::Less => low = middle + 1,
                    Ordering::Equal => return Ok(Some(record)),
                    Ordering::Greater => high = middle,
                }
            }
            next = self.child(node, &pointers, low)?;
        }
        Ok(None)
    }
}
