//! The global heap, which holds strings and sequences of any length in *collections*.

use std::collections::VecDeque;

use super::block::{Block, Widths, number};
use super::file::{RECENT_BYTES, Reader};
use crate::error::Result;

#[derive(Default)]
pub(super) struct GlobalHeap {
    /// The collections that were read last, with the newest first.
    recent: VecDeque<Collection>,
    /// The most memory that one of them has taken.
    pub(super) largest: usize,
}

struct Collection {
    address: u64,
    block: Block,
    /// The number of each object, its start and its length, sorted.
    objects: Vec<(u64, usize, usize)>,
}

/// The size of an item that refers to the heap: a count, a collection, and an object's number.
pub(super) fn handle_bytes(widths: Widths) -> usize {
    8 + widths.address
}

impl Collection {
    fn read(reader: &Reader, address: u64) -> Result<Self> {
        const WHAT: &str = "global heap";
        const HEAD_BYTES: usize = 16;
        let width = reader.file.widths.length;
        let mut head = reader.block(address, HEAD_BYTES, WHAT)?;
        head.signature("GCOL")?.version(WHAT, 1..=1)?;
        let block = reader.block(address, head.skip(3)?.count(width)?, WHAT)?;
        let (mut rest, mut objects) = (block.clone(), Vec::new());
        rest.skip(HEAD_BYTES)?;
        while rest.left() >= HEAD_BYTES {
            let mut head = rest.take(HEAD_BYTES)?;
            let (nth, length) = (head.number(2)?, head.skip(6)?.count(width)?);
            // Object 0 is the free space at the end.
            if nth == 0 {
                break;
            }
            objects.push((nth, block.left() - rest.left(), length));
            rest.skip(length)?;
            rest.skip((length.wrapping_neg() % 8).min(rest.left()))?;
        }
        objects.sort_unstable();
        Ok(Self { address, block, objects })
    }

    fn bytes(&self) -> usize {
        self.block.left().max(4096) + size_of_val(&self.objects[..])
    }
}

impl GlobalHeap {
    /// The bytes of the items that `handle` refers to, which have `item_size` bytes each.
    pub(super) fn items(
        &mut self,
        reader: &Reader,
        handle: &[u8],
        item_size: usize,
    ) -> Result<&[u8]> {
        let (count, rest) = handle.split_at(4);
        let (address, nth) = rest.split_at(rest.len() - 4);
        let [count, address, nth] = [count, address, nth].map(number);
        if count == 0 || address == 0 {
            return Ok(&[]);
        }
        let found = self.recent.iter().position(|it| it.address == address);
        if found != Some(0) {
            let known = found.and_then(|nth| self.recent.remove(nth));
            let collection = known.map_or_else(|| Collection::read(reader, address), Ok)?;
            self.largest = self.largest.max(collection.bytes());
            let mut bytes = 0;
            self.recent.retain(|it| {
                bytes += it.bytes();
                bytes <= RECENT_BYTES
            });
            self.recent.push_front(collection);
        }
        let Collection { block, objects, .. } = &self.recent[0];
        let length = usize::try_from(count).unwrap_or(usize::MAX).saturating_mul(item_size);
        match objects.binary_search_by_key(&nth, |object| object.0).map(|at| objects[at]) {
            Ok((_, start, stored)) if length <= stored => Ok(&block.rest()[start..][..length]),
            _ => Err(block.damaged(format_args!("it has no object {nth} of {length} bytes"))),
        }
    }
}
