//! Writing the chunks of a new array.
//!
//! A shard may be larger than memory, and any number may be unfinished at once. So each chunk is
//! added to its shard's file as soon as it is encoded, and its entry goes to one temporary file of
//! all the indexes. At the end, each index is added to its shard.

use std::io::{Seek, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use restride::Layout;

use super::compose::Design;
use super::keys::join;
use super::metadata::{ENTRY_BYTES, Metadata};
use super::node::write_node;
use crate::boxes::{Chunks, Grid, Sink, Writer, combinations, copy, shape_of, window};
use crate::codec::{Codec, Workspace};
use crate::description::Description;
use crate::error::{Result, ensure};
use crate::io::{NewFolder, Region};
use crate::json::Json;
use crate::progress::Watch;
use crate::sys::start_writing_back;

/// Smaller chunks are left to the last sync, which puts many in one write to the disk.
const WRITTEN_BACK_BYTES: usize = 128 << 10;
const INDEX_PIECE_BYTES: usize = 64 << 10;

pub(crate) struct NewArray {
    document: String,
    attributes: String,
    /// As a reader will find it.
    pub(super) metadata: Metadata,
    pub(super) is_method_asked: bool,
    /// Whether it is given big-endian bfloat16, and stores that little-endian.
    swaps_bytes: bool,
}

impl NewArray {
    pub(crate) fn new(design: &Design<'_>) -> Result<Self> {
        let (document, given) = (design.document()?, design.array.item_type());
        let metadata =
            Metadata::parse(Json::parse(document.as_bytes())?, design.version, given.size() / 4)?;
        for codec in &metadata.storage.codecs {
            let is_limited = matches!(codec, Codec::Blosc(_) | Codec::Lz4(_));
            ensure!(
                !is_limited || metadata.chunk_bytes >> 31 == 0,
                Limit,
                "{} takes chunks of less than 2 GiB",
                codec.name()
            );
        }
        let swaps_bytes =
            given.scalar().is_some_and(|it| it.small_number.is_some() && it.big_endian)
                && design.version == 2;
        let (attributes, is_method_asked) = (design.attributes()?, design.method.is_some());
        Ok(Self { document, attributes, metadata, is_method_asked, swaps_bytes })
    }

    /// All that decides the names and the bytes of its files, as text.
    pub(crate) fn encoding(&self) -> String {
        format!("{:?}", (&self.metadata.storage, &self.metadata.fill))
    }

    pub(crate) fn description(&self) -> &Description {
        &self.metadata.description
    }

    pub(crate) fn chunks(&self) -> Chunks {
        let (codecs, room) = (&self.metadata.storage.codecs, self.metadata.room());
        let encoders = codecs.iter().map(|codec| codec.encoder_bytes(self.metadata.chunk_bytes));
        Chunks {
            shape: self.metadata.chunk.shape().to_vec(),
            weight: if codecs.is_empty() { 1 } else { 8 },
            buffer_bytes: [room, if codecs.is_empty() { 0 } else { room }],
            context_bytes: encoders.sum(),
            ..Chunks::default()
        }
    }

    /// The shape of the box that one file holds: a shard, or else a chunk.
    pub(crate) fn file_shape(&self) -> &[usize] {
        self.description().shards().unwrap_or(self.metadata.chunk.shape())
    }

    /// Has `fill` write the box `part` of the node `name`. No file may be partly inside that box.
    pub(crate) fn write_chunks(
        &self,
        (folder, name): (&NewFolder<'_>, &str),
        part: &[Range<usize>],
        temp_dir: &Path,
        watch: &mut Watch<'_>,
        fill: impl FnOnce(Writer<'_>, &mut Watch<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut shards = None;
        if let Some(sharding) = &self.metadata.sharding {
            let places =
                Grid::new(self.description().shape(), self.file_shape()).places_within(part);
            let numbers = Layout::c_order(shape_of(&places))?;
            let index_bytes = (sharding.index.buffer_len() * ENTRY_BYTES) as u64;
            let indexes = Region::temporary(temp_dir)?;
            indexes.extend_to(index_bytes.saturating_mul(numbers.buffer_len() as u64))?;
            shards =
                Some(Shards { places, numbers, indexes, index_bytes, locks: Default::default() });
        }
        let sink = Filling { array: self, folder, name, shards };
        fill(Writer::Chunks(&sink), watch)?;
        sink.add_indexes(watch)
    }

    pub(crate) fn write_metadata(&self, folder: &NewFolder<'_>, name: &str) -> Result<()> {
        let kind = (self.metadata.storage.version, true);
        write_node((folder, name), kind, &self.document, &self.attributes)
    }
}

struct Filling<'a> {
    array: &'a NewArray,
    folder: &'a NewFolder<'a>,
    name: &'a str,
    shards: Option<Shards>,
}

struct Shards {
    /// The places of the shards that are being written, on each axis.
    places: Vec<Range<usize>>,
    /// The number of each of those, counting places from the first.
    numbers: Layout,
    /// Each entry has its bits inverted, so that one never written says that its chunk is absent.
    indexes: Region,
    index_bytes: u64,
    /// A shard is added to under the lock that its number picks.
    locks: [Mutex<()>; 32],
}

impl Filling<'_> {
    fn key(&self, place: &[usize]) -> String {
        join(self.name, &self.array.metadata.storage.naming.key(place))
    }

    fn store(&self, place: &[usize], encoded: &[u8]) -> Result<()> {
        let (file, start) = match self.shards.as_ref().zip(self.array.metadata.sharding.as_ref()) {
            None => (self.folder.append(&self.key(place), encoded)?, 0),
            Some((shards, sharding)) => {
                let split = place
                    .iter()
                    .zip(sharding.index.shape())
                    .map(|(at, count)| (at / count, at % count));
                let (shard, within): (Vec<_>, Vec<_>) = split.unzip();
                let from_first = shard.iter().zip(&shards.places).map(|(at, all)| at - all.start);
                let number = shards.numbers.position(from_first.collect::<Vec<_>>())?;
                let key = self.key(&shard);
                let turn = shards.locks[number % shards.locks.len()]
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner);
                if sharding.form.is_first && !self.folder.has(&key)? {
                    let file = self.folder.open(&key)?;
                    self.folder.blame(&key, file.set_len(sharding.index_bytes() as u64))?;
                }
                let mut file = self.folder.append(&key, encoded)?;
                let start = self.folder.blame(&key, file.stream_position())? - encoded.len() as u64;
                drop(turn);
                let entry = [!start, !(encoded.len() as u64)].map(u64::to_le_bytes);
                let at = (sharding.index.position(within)? * ENTRY_BYTES) as u64;
                shards
                    .indexes
                    .write(number as u64 * shards.index_bytes + at, entry.as_flattened())?;
                (file, start)
            }
        };
        if encoded.len() >= WRITTEN_BACK_BYTES {
            start_writing_back(&file, start, encoded.len());
        }
        Ok(())
    }

    fn add_indexes(&self, watch: &mut Watch<'_>) -> Result<()> {
        let Some(Shards { places, indexes, index_bytes, .. }) = &self.shards else { return Ok(()) };
        let form = self.array.metadata.storage.index;
        for (number, place) in combinations(places.clone()).enumerate() {
            let key = self.key(&place);
            if self.folder.has(&key)? {
                let (mut file, mut sum) = (self.folder.open(&key)?, 0);
                if form.is_first {
                    self.folder.blame(&key, file.rewind())?;
                }
                for at in (0..*index_bytes).step_by(INDEX_PIECE_BYTES) {
                    let length = (index_bytes - at).min(INDEX_PIECE_BYTES as u64) as usize;
                    let mut piece = indexes.bytes(number as u64 * index_bytes + at, length)?;
                    piece.iter_mut().for_each(|byte| *byte = !*byte);
                    sum = crc32c::crc32c_append(sum, &piece);
                    self.folder.blame(&key, file.write_all(&piece))?;
                }
                if form.has_checksum {
                    self.folder.blame(&key, file.write_all(&sum.to_le_bytes()))?;
                }
            }
            watch.advance(0)?;
        }
        Ok(())
    }
}

impl Sink for Filling<'_> {
    fn write(
        &self,
        ranges: &[Range<usize>],
        buffer: &[u8],
        workspaces: &mut [Workspace],
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let metadata = &self.array.metadata;
        let Metadata { chunk, chunk_bytes, description, storage, .. } = metadata;
        let (grid, fill) = (Grid::new(description.shape(), chunk.shape()), metadata.fill());
        let swap = |items: &mut [u8]| {
            if self.array.swaps_bytes {
                items.as_chunks_mut::<2>().0.iter_mut().for_each(|item| item.reverse());
            }
        };
        let mut padding = fill.clone();
        swap(&mut padding);
        let (block, everywhere) =
            (Layout::c_order(shape_of(ranges))?, Layout::c_order([])?.broadcast(chunk.shape())?);
        let places = grid.places_within(ranges);
        let threads = workspaces.len().min(places.iter().map(Range::len).product());
        watch.share(combinations(places), &mut workspaces[..threads], |workspace, place, _| {
            let (part, item_size) = (grid.ranges(&place), fill.len());
            let items = &mut workspace.buffers[0].sized(metadata.room())?[..*chunk_bytes];
            if shape_of(&part) != chunk.shape() {
                copy((&padding, &everywhere), (items, chunk), item_size)?;
            }
            let axes =
                part.iter().zip(ranges).map(|(part, all)| (part.start - all.start, part.len(), 1));
            let to = window(chunk, part.iter().map(|part| (0, part.len(), 1)))?;
            copy((buffer, &window(&block, axes)?), (items, &to), item_size)?;
            swap(items);
            // Every item is the fill value if the first is, and each is the same as the next.
            // With none, a reader may find anything in a chunk that has no file.
            if metadata.fill.is_some()
                && items.starts_with(&fill)
                && items[item_size..] == items[..chunk_bytes - item_size]
            {
                return Ok(());
            }
            self.store(&place, workspace.encode(&storage.codecs, *chunk_bytes, item_size)?)
        })
    }
}
