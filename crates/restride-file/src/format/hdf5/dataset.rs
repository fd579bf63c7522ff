//! From the messages of a dataset to an array.

use std::sync::Arc;

use restride::{Layout, Order};

use super::block::Block;
use super::chunk_index::ChunkIndex;
use super::chunks::StoredChunks;
use super::dataspace::{Dataspace, bytes_of};
use super::datatype::{Class, Datatype};
use super::enumeration;
use super::file::Reader;
use super::global_heap::GlobalHeap;
use super::header::{Header, Kind};
use super::layout::Placement;
use super::pipeline::filters;
use crate::codec::Codec;
use crate::description::Description;
use crate::error::{Result, ensure, fault};
use crate::format::array::{Array, Data, Notes, Outline};
use crate::format::attributes::{marker_letters, take_marker};
use crate::format::netcdf::default_fill;
use crate::format_name::Format;
use crate::item_type::ItemType;
use crate::text::tuple;

/// The size of the chunks that we cut a run into, where it cannot be read as it lies.
const PIECE_BYTES: usize = 256 << 10;
/// The budget holds this many of the largest chunk of text.
const TEXT_CHUNKS: u64 = 8;

pub(super) struct Dataset<'a> {
    reader: &'a Reader,
    header: &'a Header,
    space: Dataspace,
    datatype: Datatype,
    /// The axes of an array type, which follow those of `space`.
    pub(super) inner: Vec<usize>,
}

pub(super) fn is_dataset(header: &Header) -> bool {
    header.has(Kind::Dataspace) || header.has(Kind::Layout)
}

pub(super) fn required(reader: &Reader, header: &Header, kind: Kind) -> Result<Block> {
    let missing = || fault!(Format, "its object header lacks a message of type {}", kind as u8);
    header.get(reader, kind)?.ok_or_else(missing)
}

/// A chunk of about [`PIECE_BYTES`] that is one stretch in C order, and has the `inner` axes whole.
fn piece(shape: &[usize], inner: &[usize], item_size: usize) -> Vec<usize> {
    let (mut room, mut sizes) = (PIECE_BYTES / bytes_of(inner, item_size), inner.to_vec());
    for size in shape.iter().rev().map(|&size| size.max(1)) {
        sizes.insert(0, room.clamp(1, size));
        room /= size;
    }
    sizes
}

impl<'a> Dataset<'a> {
    pub(super) fn read(reader: &'a Reader, header: &'a Header) -> Result<Self> {
        let space = Dataspace::parse(required(reader, header, Kind::Dataspace)?)?;
        let (datatype, inner) =
            Datatype::parse(required(reader, header, Kind::Datatype)?)?.unwrapped();
        Ok(Self { reader, header, space, datatype, inner })
    }

    /// The stored item that stands for those which were never written, if the file states one.
    fn stated_fill(&self) -> Result<Option<Vec<u8>>> {
        let mut body = match self.header.get(self.reader, Kind::Fill)? {
            Some(mut body) => {
                let is_stated = match body.version("fill value", 1..=3)? {
                    3 => body.byte()? & 0x20 != 0,
                    _ => body.skip(2)?.byte()? != 0,
                };
                Some(body).filter(|_| is_stated)
            }
            None => self.header.get(self.reader, Kind::OldFill)?,
        };
        let Some(body) = &mut body else { return Ok(None) };
        let (Some(length @ 1..), size) = (body.defined(4)?, self.datatype.size) else {
            return Ok(None);
        };
        let fits = length == bytes_of(&self.inner, size) as u64;
        body.require(fits, "its fill value has the wrong size")?;
        let (first, others) = body.bytes(length as usize)?.split_at(size);
        let is_uniform = others.chunks(size).all(|item| item == first);
        ensure!(
            is_uniform,
            Format,
            "a fill value that is an array of unlike items is not supported"
        );
        Ok(Some(first.to_vec()))
    }

    /// The `outline` may be longer than the dataset, and the rest then reads as fill.
    pub(super) fn array(self, name: &str, format: Format, outline: Outline) -> Result<Array> {
        let Self { reader, header, .. } = self;
        let external = "a dataset whose items are in external files is not supported";
        ensure!(!header.has(Kind::ExternalFiles), Format, "{external}");
        let placement = Placement::parse(required(reader, header, Kind::Layout)?, &reader.file)?;
        let Outline { shape, dimension_names, mut attributes } = outline;
        let describe =
            |item_type, offset| Description::new(format, item_type, &shape, Order::C, offset);
        let is_text = matches!(self.datatype.class, Class::Text);
        enumeration::add_names(&self.datatype, &mut attributes)?;
        let mut fill = self.stated_fill()?;
        fill.iter_mut().for_each(|fill| self.datatype.clean(fill));
        let missing;
        let is_padded = !shape.starts_with(&self.space.shape);
        let mut array = if self.datatype.holds_text() {
            let letters = marker_letters(attributes.as_deref());
            let (stored, item_type, heap_bytes) =
                self.text(name, &placement, &shape, (fill, letters))?;
            missing = take_marker(&mut attributes, &item_type)?;
            fill = Some(stored.fill.clone());
            chunked(describe(item_type, 0)?, stored, &placement, heap_bytes)
        } else {
            let item_type = self.datatype.item_type()?;
            missing = take_marker(&mut attributes, &item_type)?;
            if is_padded {
                fill = fill.or(missing.clone()).or_else(|| default_fill(item_type.scalar()?));
            }
            let start = self.run(&placement)?.map(|address| reader.file.base + address);
            let description = describe(item_type, start.unwrap_or(0))?;
            match start.filter(|_| !is_padded && !self.datatype.needs_cleaning()) {
                Some(start) => Array::new(description, Data::Flat(reader.file.region.at(start))),
                None => {
                    let mut stored = self.chunks(name, &placement, fill.clone())?;
                    stored.blank = stored.blank.filter(|_| is_padded);
                    chunked(description, stored, &placement, 0)
                }
            }
        };
        array.notes = Notes {
            attributes,
            fill,
            missing,
            dimension_names,
            is_text_of_any_length: is_text,
            ..Notes::default()
        };
        Ok(array)
    }

    fn extent(&self) -> Vec<usize> {
        [&self.space.shape[..], &self.inner].concat()
    }

    /// The address of the items, if they are stored as one run.
    fn run(&self, placement: &Placement) -> Result<Option<u64>> {
        let needed = bytes_of(&self.extent(), self.datatype.size) as u64;
        let (&Placement::Run { address: Some(address), length }, 1..) = (placement, needed) else {
            return Ok(None);
        };
        let (length, shape) = (length.unwrap_or(needed), tuple(&self.space.shape));
        ensure!(
            length >= needed,
            Format,
            "shape {shape} needs {needed} bytes, but it has {length}"
        );
        self.reader.file.locate(address, needed, "data").map(|_| Some(address))
    }

    fn chunks(
        self,
        name: &str,
        placement: &Placement,
        fill: Option<Vec<u8>>,
    ) -> Result<StoredChunks> {
        let (Self { reader, space, inner, .. }, size) = (&self, self.datatype.size);
        let (rank, whole_item) = (space.shape.len(), bytes_of(inner, size));
        reader.file.room.check_metadata(size, "one of its items")?;
        let (chunk, index, filters, has_plain_edges) = match placement {
            Placement::Run { .. } => {
                let chunk = piece(&space.shape, inner, size);
                let index = ChunkIndex::of_run(
                    self.run(placement)?,
                    &space.shape,
                    &chunk[..rank],
                    whole_item,
                );
                (chunk, index, Vec::new(), false)
            }
            Placement::Chunks(chunking) => {
                let sizes = &chunking.sizes;
                let fits =
                    sizes.len() == rank + 1 && !sizes.contains(&0) && sizes[rank] == whole_item;
                ensure!(
                    fits,
                    Format,
                    "its chunks of {} do not suit its shape and type",
                    tuple(sizes)
                );
                let bytes = bytes_of(sizes, 1);
                ensure!(
                    bytes <= isize::MAX as usize / 2,
                    Limit,
                    "its chunks of {} are too large",
                    tuple(sizes)
                );
                let filters = self.header.get(reader, Kind::Filters)?.map(filters).transpose()?;
                let index =
                    ChunkIndex::open(reader, chunking, space, (&sizes[..rank], bytes as u64))?;
                let chunk = [&sizes[..rank], inner].concat();
                (chunk, index, filters.unwrap_or_default(), chunking.has_plain_edges)
            }
        };
        let fill = fill.unwrap_or_else(|| vec![0; size]);
        Ok(StoredChunks {
            file: reader.file.clone(),
            name: name.to_owned(),
            wide: None,
            extent: self.extent(),
            rank,
            chunk: Layout::c_order(chunk)?,
            index,
            filters,
            has_plain_edges,
            blank: Some(fill.clone()),
            fill,
            datatype: self.datatype,
        })
    }

    /// Text of any length is read once to find its longest string, which has at least `letters`.
    /// Also gives the type that holds that, and the memory that the heap takes.
    fn text(
        self,
        name: &str,
        placement: &Placement,
        shape: &[usize],
        (fill, mut letters): (Option<Vec<u8>>, usize),
    ) -> Result<(StoredChunks, ItemType, usize)> {
        let (room, run) = (self.reader.file.room, self.run(placement)?);
        let mut stored = self.chunks(name, placement, fill)?;
        let is_chunked = matches!(placement, Placement::Chunks(_));
        let afford = |letters: usize| {
            let size = stored.datatype.widened(letters).size;
            let chunk = if is_chunked { stored.chunk_bytes() as u64 } else { 0 };
            let all = bytes_of(shape, size.max(stored.datatype.size)).max(size) as u64;
            room.check(all.max(chunk.saturating_mul(TEXT_CHUNKS)), "its text")
        };
        afford(1)?;
        let (reader, mut heap) = (stored.file.reader_of_items()?, GlobalHeap::default());
        let (strings, mut total) = (&mut (&reader, &mut heap), 0_u64);
        // A damaged file may hold one long string many times over, so the sum is limited too.
        let mut visit = |count: usize| {
            (letters, total) = (letters.max(count), total + count as u64);
            room.check(total, "its text").or_else(|error| afford(letters).and(Err(error)))
        };
        stored.datatype.measure(&stored.fill, strings, &mut visit)?;
        stored.measure_text(strings, &mut visit)?;
        afford(letters.max(1))?;
        let wide = stored.datatype.widened(letters.max(1));
        let (item_type, mut fill) = (wide.item_type()?, vec![0; wide.size]);
        stored.datatype.widen(&stored.fill, (&wide, &mut fill), strings)?;
        if !is_chunked {
            let ((outer, inner), size) =
                (stored.extent.split_at(stored.rank), stored.datatype.size);
            let chunk = piece(outer, inner, size.max(wide.size));
            stored.index =
                ChunkIndex::of_run(run, outer, &chunk[..outer.len()], bytes_of(inner, size));
            stored.chunk = Layout::c_order(chunk)?;
        }
        Ok((StoredChunks { wide: Some(wide), fill, ..stored }, item_type, heap.largest))
    }
}

fn chunked(
    mut description: Description,
    stored: StoredChunks,
    placement: &Placement,
    heap_bytes: usize,
) -> Array {
    let mut costs = stored.costs();
    costs.context_bytes += heap_bytes;
    if matches!(placement, Placement::Chunks(_)) {
        description.chunks = Some(costs.shape.clone());
        description.codecs = stored.filters.iter().map(|filter| filter.name().to_owned()).collect();
    }
    if stored.wide.is_some() {
        description.codecs.insert(0, Codec::Strings(0).name().to_owned());
    }
    Array::new(description, Data::Chunked(costs, Arc::new(stored)))
}
