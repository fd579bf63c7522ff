//! Finding one chunk. No index is ever read whole, so memory does not grow with the file.

use super::array_index::{ExtensibleArray, FixedArray};
use super::block::{Block, number};
use super::btree1::Btree1;
use super::btree2::Btree2;
use super::dataspace::Dataspace;
use super::file::Reader;
use super::layout::{Chunking, IndexKind};
use crate::error::{Result, ensure, fault};

/// Where a chunk is stored.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub(super) address: u64,
    pub(super) length: u64,
    /// A bit for each filter that was not applied to it.
    pub(super) skipped: u32,
}

pub(super) struct ChunkIndex {
    form: Form,
    /// For each axis, what the next chunk along it adds to a chunk's number. In a B-tree of version
    /// 1 it is added to that axis' part of the key.
    steps: Vec<u64>,
    chunk_bytes: u64,
}

enum Form {
    Empty,
    /// Items in one run, which we cut into chunks ourselves. A chunk's number is its offset.
    Run(Extent),
    Single(Extent),
    /// All chunks lie end to end from this address.
    Implicit(u64),
    Fixed(FixedArray),
    Extensible(ExtensibleArray),
    Btree1(Btree1),
    Btree2(Btree2),
}

/// Chunks are numbered in C order of the largest shape, with an unlimited axis moved to the front.
fn numbering(space: &Dataspace, chunk: &[usize], unlimited_axes: usize) -> Result<Vec<u64>> {
    let unlimited = space.limits.iter().filter(|limit| limit.is_none()).count();
    ensure!(unlimited == unlimited_axes, Format, "its index of chunks does not suit its shape");
    let (mut steps, mut step) = (vec![0; chunk.len()], 1_u64);
    for (axis, limit) in space.limits.iter().enumerate().rev() {
        let Some(limit) = limit else { continue };
        steps[axis] = step;
        step = step.saturating_mul(limit.div_ceil(chunk[axis] as u64));
    }
    space.limits.iter().zip(&mut steps).filter(|it| it.0.is_none()).for_each(|it| *it.1 = step);
    Ok(steps)
}

fn coordinates(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.chunks(8).map(number)
}

impl ChunkIndex {
    /// `chunk` has a size for each axis of `space`, none of which is 0.
    pub(super) fn open(
        reader: &Reader,
        chunking: &Chunking,
        space: &Dataspace,
        (chunk, chunk_bytes): (&[usize], u64),
    ) -> Result<Self> {
        let Some(address) = chunking.address else {
            return Ok(Self { form: Form::Empty, steps: Vec::new(), chunk_bytes });
        };
        let (form, steps) = match chunking.kind {
            IndexKind::Btree1 => (
                Form::Btree1(Btree1 { root: address, kind: 1, key_bytes: 16 + 8 * chunk.len() }),
                chunk.iter().map(|&size| size as u64).collect(),
            ),
            IndexKind::Single(filtered) => {
                let is_all = space.shape.iter().zip(chunk).all(|(size, chunk)| size <= chunk);
                ensure!(is_all, Format, "its only chunk is smaller than its shape");
                let (length, skipped) = filtered.unwrap_or((chunk_bytes, 0));
                (Form::Single(Extent { address, length, skipped }), Vec::new())
            }
            IndexKind::Implicit => (Form::Implicit(address), numbering(space, chunk, 0)?),
            IndexKind::FixedArray => {
                (Form::Fixed(FixedArray::open(reader, address)?), numbering(space, chunk, 0)?)
            }
            IndexKind::ExtensibleArray => (
                Form::Extensible(ExtensibleArray::open(reader, address)?),
                numbering(space, chunk, 1)?,
            ),
            IndexKind::Btree2 => {
                (Form::Btree2(Btree2::open(reader, address, &[10, 11])?), Vec::new())
            }
        };
        Ok(Self { form, steps, chunk_bytes })
    }

    /// For the items of `shape` in one `run`, if that is stored. Each `chunk` must be one stretch of
    /// it. One at the end of an axis is read on past that end, as far as the run goes.
    pub(super) fn of_run(
        run: Option<u64>,
        shape: &[usize],
        chunk: &[usize],
        item_size: usize,
    ) -> Self {
        let (mut steps, mut length, mut chunk_bytes) =
            (Vec::new(), item_size as u64, item_size as u64);
        for (&size, &chunk) in shape.iter().zip(chunk).rev() {
            steps.insert(0, length.saturating_mul(chunk as u64));
            length = length.saturating_mul(size as u64);
            chunk_bytes = chunk_bytes.saturating_mul(chunk as u64);
        }
        let form =
            run.map_or(Form::Empty, |address| Form::Run(Extent { address, length, skipped: 0 }));
        Self { form, steps, chunk_bytes }
    }

    pub(super) fn is_empty(&self) -> bool {
        matches!(self.form, Form::Empty)
    }

    /// Whether a chunk may be stored without its last items.
    pub(super) fn is_run(&self) -> bool {
        matches!(self.form, Form::Run(_))
    }

    /// The chunk at this place in the grid, which must lie within the dataset, if it is stored.
    pub(super) fn find(&self, reader: &Reader, place: &[usize]) -> Result<Option<Extent>> {
        let scaled =
            || place.iter().zip(&self.steps).map(|(&at, step)| step.saturating_mul(at as u64));
        let nth = scaled().fold(0, u64::saturating_add);
        let entry = match &self.form {
            Form::Empty => None,
            Form::Run(run) => {
                let length = self.chunk_bytes.min(run.length - nth);
                return Ok(Some(Extent { address: run.address + nth, length, skipped: 0 }));
            }
            Form::Single(extent) => return Ok(Some(*extent)),
            Form::Implicit(first) => {
                let address = first.saturating_add(nth.saturating_mul(self.chunk_bytes));
                return Ok(Some(Extent { address, length: self.chunk_bytes, skipped: 0 }));
            }
            Form::Btree1(tree) => {
                // A key ends with an offset within an item, which is 0 for a chunk's own.
                let compare = |key: &[u8]| coordinates(&key[8..]).cmp(scaled().chain([0]));
                let found = tree.last(reader, |key| compare(key).is_le())?;
                let found = found.filter(|(key, _)| compare(key.rest()).is_eq());
                let Some((mut key, address)) = found else { return Ok(None) };
                let (length, skipped) = (key.number(4)?, key.number(4)? as u32);
                return Ok(Some(Extent { address, length, skipped }));
            }
            Form::Fixed(array) => array.entry(reader, nth)?,
            Form::Extensible(array) => array.entry(reader, nth)?,
            Form::Btree2(tree) => {
                let entry_bytes = tree.record_bytes.checked_sub(8 * place.len());
                let entry_bytes = entry_bytes
                    .ok_or_else(|| fault!(Format, "its index of chunks does not suit its shape"))?;
                let compare = |record: Block| {
                    Ok(coordinates(&record.rest()[entry_bytes..])
                        .cmp(place.iter().map(|&at| at as u64)))
                };
                tree.find(reader, compare)?
                    .map(|mut record| record.take(entry_bytes))
                    .transpose()?
            }
        };
        entry.map_or(Ok(None), |entry| self.extent(entry))
    }

    /// An entry is an address. With filters, it goes on with a length and four bytes of bits.
    fn extent(&self, mut entry: Block) -> Result<Option<Extent>> {
        let Some(address) = entry.optional_address()? else { return Ok(None) };
        let (length, skipped) = match entry.left() {
            0 => (self.chunk_bytes, 0),
            left => (entry.number(left.saturating_sub(4))?, entry.number(4)? as u32),
        };
        Ok(Some(Extent { address, length, skipped }))
    }
}
