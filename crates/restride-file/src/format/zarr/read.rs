//! Reading a selection from the chunks of an array.

use std::ops::Range;
use std::path::PathBuf;

use restride::internal::AxisNeed;

use super::keys::{Keys, NODE_KEYS, join};
use super::metadata::{ENTRY_BYTES, Metadata, Sharding};
use crate::boxes::{Chunks, Grid, Source, combinations, segments, whole};
use crate::codec::{Codec, Workspace, longest, without_checksum};
use crate::error::{Error, Result, ensure, fault};
use crate::format::chunked::{Chunked, Tiling, read_selection};
use crate::format::packed::Packed;
use crate::io::Buffer;
use crate::progress::Watch;
use crate::text::{escape, tuple};

/// A smaller chunk does not repay opening its file twice.
const LEAST_PREFETCHED_BYTES: usize = 128 << 10;
/// Of each selection, the chunks that decode to so many bytes are announced to the system.
const MOST_PREFETCHED_BYTES: usize = 128 << 20;
/// Linux cuts a longer announcement short.
const PREFETCH_PIECE_BYTES: usize = 1 << 20;

pub(in crate::format) struct StoredArray {
    pub(super) keys: Keys,
    /// The array's node in the store.
    pub(super) node: String,
    pub(super) metadata: Metadata,
}

/// The key that a thread read last. The next chunk is likely to be in the same shard.
#[derive(Default)]
pub(in crate::format) struct OpenKey {
    place: Option<Vec<usize>>,
    file: Option<Packed>,
    index: Buffer,
}

impl StoredArray {
    pub(in crate::format) fn store_path(&self) -> &std::path::Path {
        self.keys.path()
    }

    pub(in crate::format) fn folder(&self) -> Option<PathBuf> {
        matches!(self.keys, Keys::Folder(_)).then(|| self.keys.path().join(&self.node))
    }

    /// Its metadata and the chunks or shards of a selection, if the store is a folder.
    pub(in crate::format) fn files(&self, selection: &[AxisNeed]) -> impl Iterator<Item = PathBuf> {
        let sizes = self.metadata.chunk.shape().iter().zip(self.metadata.chunks_in_key());
        let along = |(need, (size, count)): (&AxisNeed, (&usize, usize))| {
            let mut all = Vec::from_iter(segments(need, size * count).iter().map(|it| it.chunk));
            all.dedup();
            all
        };
        let places = Vec::from_iter(selection.iter().zip(sizes).map(along));
        let naming = self.metadata.storage.naming;
        let chunks =
            combinations(places.iter().map(|it| 0..it.len()).collect()).flat_map(move |at| {
                let place = Vec::from_iter(places.iter().zip(at).map(|(all, at)| all[at]));
                [naming, naming.with_other_separator()].map(|it| it.key(&place))
            });
        let keys =
            [NODE_KEYS[0], NODE_KEYS[1], ".zattrs"].map(str::to_owned).into_iter().chain(chunks);
        let folder = self.folder();
        keys.map_while(move |key| Some(folder.as_ref()?.join(key)))
    }

    pub(super) fn chunks(&self) -> Chunks {
        let Metadata { chunk, chunk_bytes, storage, sharding, .. } = &self.metadata;
        let (codecs, room) = (&storage.codecs, self.metadata.room());
        let is_compressed = codecs.iter().any(|&codec| codec != Codec::Crc32c);
        let index_bytes = sharding.as_ref().map_or(0, Sharding::index_bytes);
        let decoders = codecs.iter().map(|codec| codec.decoder_bytes(*chunk_bytes));
        Chunks {
            shape: chunk.shape().to_vec(),
            weight: if is_compressed { 4 } else { 1 },
            box_cost: index_bytes as u64,
            buffer_bytes: [room, if is_compressed { room } else { 0 }],
            context_bytes: index_bytes + decoders.max().unwrap_or(0),
            ..Chunks::default()
        }
    }

    pub(super) fn find(&self, place: &[usize]) -> Result<Option<Packed>> {
        let naming = self.metadata.storage.naming;
        let [key, other] = [naming, naming.with_other_separator()].map(|naming| naming.key(place));
        let found = self.keys.get(&join(&self.node, &key))?;
        if found.is_some() || key == other {
            return Ok(found);
        }
        // Old stores do not declare their separator. With the wrong one, all would read as fill.
        let found = self.keys.get(&join(&self.node, &other))?;
        ensure!(
            found.is_none() || !naming.is_declared,
            Format,
            "it is stored as `{other}`, though the metadata declares another separator"
        );
        Ok(found)
    }

    fn open(&self, place: &[usize], open: &mut OpenKey) -> Result<()> {
        if open.place.as_deref() == Some(place) {
            return Ok(());
        }
        (open.place, open.file) = (None, self.find(place)?);
        if let (Some(file), Some(sharding)) = (&open.file, &self.metadata.sharding) {
            let (length, needed) = (file.length, sharding.index_bytes());
            let rest = length.checked_sub(needed as u64);
            let rest = rest.ok_or_else(|| {
                fault!(Format, "its {length} bytes are fewer than its index needs")
            })?;
            let index = open.index.sized(needed)?;
            file.read(if sharding.form.is_first { 0 } else { rest }, index)?;
            if sharding.form.has_checksum {
                without_checksum(index).map_err(|error| error.within("its index"))?;
            }
        }
        open.place = Some(place.to_vec());
        Ok(())
    }

    /// Where a chunk lies in the open key, if it is stored.
    fn locate(&self, within: &[usize], open: &mut OpenKey) -> Result<Option<Range<u64>>> {
        let Some(file) = &open.file else { return Ok(None) };
        let Some(sharding) = &self.metadata.sharding else { return Ok(Some(0..file.length)) };
        let index = open.index.sized(sharding.index_bytes())?;
        let (numbers, _) = index[sharding.index.position(within)? * ENTRY_BYTES..].as_chunks();
        let read = if sharding.is_big_endian { u64::from_be_bytes } else { u64::from_le_bytes };
        match [numbers[0], numbers[1]].map(read) {
            [u64::MAX, u64::MAX] => Ok(None),
            [start, length] if start.saturating_add(length) <= file.length => {
                Ok(Some(start..start + length))
            }
            _ => Err(fault!(Format, "the index places it past the shard's end")),
        }
    }

    /// The decoded chunk at `within` in the open key, if it is stored.
    fn decode_within<'a>(
        &self,
        within: &[usize],
        open: &mut OpenKey,
        workspace: &'a mut Workspace,
    ) -> Result<Option<&'a [u8]>> {
        let (Some(bytes), Some(file)) = (self.locate(within, open)?, &open.file) else {
            return Ok(None);
        };
        let (length, size) = (bytes.end - bytes.start, self.metadata.chunk_bytes);
        let room = self.metadata.room();
        ensure!(length <= room as u64, Format, "its {length} bytes are too many for {size}");
        file.read(bytes.start, &mut workspace.buffers[0].sized(room)?[..length as usize])?;
        workspace.decode(&self.metadata.storage.codecs, length as usize, size).map(Some)
    }

    /// The letters of the longest string in an array of text. The inner error is the room that
    /// some chunk takes, if that is more than `room`.
    pub(super) fn longest_string(&self, room: usize) -> Result<Result<usize, usize>> {
        let Metadata { description, chunk, storage, .. } = &self.metadata;
        let (shape, in_key) = (description.shape(), self.metadata.chunks_in_key());
        let places = Grid::new(shape, chunk.shape()).places_within(&whole(shape));
        let (mut open, mut workspace, mut most) = (OpenKey::default(), Workspace::default(), 0);
        for at in combinations(places) {
            let split = at.iter().zip(&in_key).map(|(at, count)| (at / count, at % count));
            let (place, within): (Vec<_>, Vec<_>) = split.unzip();
            let mut measure = || {
                self.open(&place, &mut open)?;
                let (Some(bytes), Some(file)) = (self.locate(&within, &mut open)?, &open.file)
                else {
                    return Ok(Ok(0));
                };
                let length = usize::try_from(bytes.end - bytes.start).unwrap_or(usize::MAX);
                if length > room {
                    return Ok(Err(length));
                }
                file.read(bytes.start, &mut workspace.buffers[0].sized(room)?[..length])?;
                match workspace.decode_within(&storage.codecs[1..], length, room)? {
                    Ok(strings) => {
                        longest(strings).map(Ok).map_err(|cause| fault!(Format, "{cause}"))
                    }
                    Err(needed) => Ok(Err(needed)),
                }
            };
            match measure().map_err(|error| self.blame(error, &place, &within))? {
                Ok(letters) => most = most.max(letters),
                too_large => return Ok(too_large),
            }
        }
        Ok(Ok(most))
    }

    fn blame(&self, error: Error, place: &[usize], within: &[usize]) -> Error {
        let key = escape(&join(&self.node, &self.metadata.storage.naming.key(place)));
        match self.metadata.sharding {
            Some(_) => error.within(format_args!("chunk {} of shard `{key}`", tuple(within))),
            None => error.within(format_args!("chunk `{key}`")),
        }
        .in_file(self.keys.path())
    }
}

impl Chunked for StoredArray {
    type Cursor = OpenKey;

    fn cursor(&self) -> Result<OpenKey> {
        Ok(OpenKey::default())
    }

    /// The system reads ahead within a shard, but not from one file to the next.
    fn prefetch(&self, places: impl Iterator<Item = Vec<usize>>) {
        let Metadata { chunk_bytes, sharding, .. } = &self.metadata;
        if sharding.is_some() || *chunk_bytes < LEAST_PREFETCHED_BYTES {
            return;
        }
        // The read itself reports a chunk that is faulty.
        let find = |place: Vec<usize>| self.find(&place).ok()?;
        for file in places.take(MOST_PREFETCHED_BYTES / chunk_bytes).filter_map(find) {
            let length = file.stored_bytes.min(self.metadata.room() as u64) as usize;
            for start in (0..length).step_by(PREFETCH_PIECE_BYTES) {
                file.region.prefetch(start as u64, PREFETCH_PIECE_BYTES.min(length - start));
            }
        }
    }

    fn decode<'a>(
        &self,
        at: &[usize],
        open: &mut OpenKey,
        workspace: &'a mut Workspace,
    ) -> Result<Option<&'a [u8]>> {
        let split = at
            .iter()
            .zip(self.metadata.chunks_in_key())
            .map(|(at, count)| (at / count, at % count));
        let (place, within): (Vec<_>, Vec<_>) = split.unzip();
        let decoded =
            self.open(&place, open).and_then(|()| self.decode_within(&within, open, workspace));
        decoded.map_err(|error| self.blame(error, &place, &within))
    }
}

impl Source for StoredArray {
    fn stored_bytes(&self) -> Result<Option<u64>> {
        let mut sum = 0_u64;
        self.keys.within(&self.node, &mut |key, length| {
            let is_chunk = !key.starts_with('.') && key != NODE_KEYS[0];
            sum = sum.saturating_add(if is_chunk { length } else { 0 });
            Ok(())
        })?;
        Ok(Some(sum))
    }

    fn read(
        &self,
        selection: &[AxisNeed],
        buffer: &mut [u8],
        workspaces: &mut [Workspace],
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let (together, fill) = (&self.metadata.chunks_in_key(), &self.metadata.fill());
        let tiling = Tiling { chunk: &self.metadata.chunk, together, fill };
        read_selection(self, tiling, selection, buffer, workspaces, watch)
    }
}
