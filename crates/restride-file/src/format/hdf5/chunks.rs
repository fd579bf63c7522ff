//! Reading the chunks of a dataset.

use restride::Layout;
use restride::internal::AxisNeed;

use super::chunk_index::{ChunkIndex, Extent};
use super::dataspace::bytes_of;
use super::datatype::Datatype;
use super::file::{File, RECENT_BYTES, Reader};
use super::global_heap::GlobalHeap;
use super::text::Strings;
use crate::boxes::{Chunks, Source, combinations, copy, window};
use crate::codec::hdf5_filter::Filter;
use crate::codec::{Workspace, bound};
use crate::error::{Error, Result, ensure};
use crate::format::chunked::{Chunked, Tiling, read_selection};
use crate::progress::Watch;
use crate::text::{quote, tuple};

/// With more chunks than this, their stored size is not added up.
const MAX_MEASURED: u64 = 1 << 22;

pub(super) struct StoredChunks {
    pub(super) file: File,
    pub(super) name: String,
    pub(super) datatype: Datatype,
    /// The type of the array's items, if they hold text of any length.
    pub(super) wide: Option<Datatype>,
    /// The shape that is stored, which the array's may pass. It ends with an array type's axes.
    pub(super) extent: Vec<usize>,
    /// How many axes the dataset itself has.
    pub(super) rank: usize,
    pub(super) chunk: Layout,
    pub(super) index: ChunkIndex,
    pub(super) filters: Vec<Filter>,
    pub(super) has_plain_edges: bool,
    /// What to put where a chunk reaches past the extent, as it would be stored, if it may be read.
    pub(super) blank: Option<Vec<u8>>,
    /// An item of the array where no chunk is stored.
    pub(super) fill: Vec<u8>,
}

/// What a thread keeps from chunk to chunk.
pub(super) struct Cursor {
    reader: Reader,
    heap: GlobalHeap,
}

impl StoredChunks {
    pub(super) fn chunk_bytes(&self) -> usize {
        bytes_of(self.chunk.shape(), self.datatype.size)
    }

    pub(super) fn costs(&self) -> Chunks {
        let size = self.chunk_bytes();
        let unfiltered = if self.filters.is_empty() { 0 } else { bound(size) };
        let text = self.wide.as_ref().map_or(0, |wide| bytes_of(self.chunk.shape(), wide.size));
        let decoders = self.filters.iter().map(|filter| filter.decoder_bytes(size));
        // Filters make the buffers change places, so either may come to hold the text.
        let second = unfiltered.max(text);
        Chunks {
            shape: self.chunk.shape().to_vec(),
            weight: if second == 0 { 1 } else { 4 },
            buffer_bytes: [bound(size).max(second), second],
            context_bytes: RECENT_BYTES * (1 + usize::from(self.wide.is_some()))
                + decoders.max().unwrap_or(0),
            ..Chunks::default()
        }
    }

    /// How many chunks the extent has room for.
    fn count(&self) -> u64 {
        let along = self.extent.iter().zip(self.chunk.shape());
        along.map(|(size, &chunk)| size.div_ceil(chunk) as u64).fold(1, u64::saturating_mul)
    }

    /// The place of each chunk within the extent.
    fn places(&self) -> impl Iterator<Item = Vec<usize>> {
        let along = self.extent.iter().zip(self.chunk.shape());
        combinations(along.map(|(size, &chunk)| 0..size.div_ceil(chunk)).collect())
    }

    fn blame(&self, error: Error, place: &[usize]) -> Error {
        let corner = place.iter().zip(self.chunk.shape()).map(|(at, size)| at * size);
        error.within(format_args!("the chunk at {}", tuple(&Vec::from_iter(corner))))
    }

    /// Puts the items of a chunk in the workspace's first buffer, and says whether it is stored.
    fn load(&self, place: &[usize], reader: &Reader, workspace: &mut Workspace) -> Result<bool> {
        let (shape, size) = (self.chunk.shape(), self.chunk_bytes());
        let within = |axis: usize| self.extent[axis].saturating_sub(place[axis] * shape[axis]);
        if (0..place.len()).any(|axis| within(axis) == 0) {
            return Ok(false);
        }
        let Some(Extent { address, length, skipped }) =
            self.index.find(reader, &place[..self.rank])?
        else {
            return Ok(false);
        };
        ensure!(length <= bound(size) as u64, Format, "its {length} bytes are too many for {size}");
        let start = reader.file.locate(address, length, "chunk")?;
        let buffer = workspace.buffers[0].sized(bound(size))?;
        reader.open.read(start, &mut buffer[..length as usize])?;
        let mut cut_axes = (0..place.len()).filter(|&axis| within(axis) < shape[axis]).peekable();
        let is_plain = self.has_plain_edges && cut_axes.peek().is_some();
        if !self.index.is_run() {
            let applied = self.filters.iter().enumerate();
            let applied =
                applied.filter(|it| !is_plain && skipped >> it.0 & 1 == 0).map(|it| *it.1);
            workspace.unfilter(applied, length as usize, size)?;
        }
        if let Some(blank) = &self.blank {
            for cut in cut_axes {
                let start = |axis: usize| if axis == cut { within(axis) } else { 0 };
                let beyond =
                    (0..shape.len()).map(|axis| (start(axis), shape[axis] - start(axis), 1));
                let to = window(&self.chunk, beyond)?;
                let from = Layout::c_order([])?.broadcast(to.shape())?;
                copy((blank, &from), (workspace.buffers[0].sized(size)?, &to), blank.len())?;
            }
        }
        Ok(true)
    }

    /// Visits the letters of each string in the chunks.
    pub(super) fn measure_text(
        &self,
        strings: Strings<'_, '_>,
        visit: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        if self.index.is_empty() {
            return Ok(());
        }
        // Each place is looked up, which must not take much longer than reading the file.
        let most = self.file.length.max(1 << 16);
        ensure!(self.count() <= most, Limit, "its text has more chunks than the limit of {most}");
        let mut workspace = Workspace::default();
        for place in self.places() {
            let blame = |error| self.blame(error, &place);
            if self.load(&place, strings.0, &mut workspace).map_err(blame)? {
                let items = workspace.buffers[0].sized(self.chunk_bytes())?;
                self.datatype.measure(items, strings, visit).map_err(blame)?;
            }
        }
        Ok(())
    }

    fn items<'a>(
        &self,
        place: &[usize],
        cursor: &mut Cursor,
        workspace: &'a mut Workspace,
    ) -> Result<Option<&'a [u8]>> {
        if !self.load(place, &cursor.reader, workspace)? {
            return Ok(None);
        }
        let [stored, text] = &mut workspace.buffers;
        let stored = stored.sized(self.chunk_bytes())?;
        if self.datatype.needs_cleaning() {
            self.datatype.clean(stored);
        }
        let Some(wide) = &self.wide else { return Ok(Some(stored)) };
        let text = text.sized(bytes_of(self.chunk.shape(), wide.size))?;
        self.datatype.widen(stored, (wide, text), &mut (&cursor.reader, &mut cursor.heap))?;
        Ok(Some(text))
    }
}

impl Chunked for StoredChunks {
    type Cursor = Cursor;

    fn cursor(&self) -> Result<Cursor> {
        Ok(Cursor { reader: self.file.reader_of_items()?, heap: GlobalHeap::default() })
    }

    fn decode<'a>(
        &self,
        place: &[usize],
        cursor: &mut Cursor,
        workspace: &'a mut Workspace,
    ) -> Result<Option<&'a [u8]>> {
        self.items(place, cursor, workspace).map_err(|error| {
            let error =
                self.blame(error, place).within(format_args!("array {}", quote(&self.name)));
            error.in_file(&self.file.region.path)
        })
    }
}

impl Source for StoredChunks {
    fn read(
        &self,
        selection: &[AxisNeed],
        buffer: &mut [u8],
        workspaces: &mut [Workspace],
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let together = &vec![1; selection.len()];
        let tiling = Tiling { chunk: &self.chunk, together, fill: &self.fill };
        read_selection(self, tiling, selection, buffer, workspaces, watch)
    }

    fn stored_bytes(&self) -> Result<Option<u64>> {
        if self.index.is_empty() {
            return Ok(Some(0));
        }
        // Strings lie in a heap that all datasets share.
        if self.wide.is_some()
            || self.index.is_run()
            || self.count() > MAX_MEASURED.min(self.file.length)
        {
            return Ok(None);
        }
        let reader = self.file.reader_of_items()?;
        let add = |sum: u64, place: Vec<usize>| match self.index.find(&reader, &place[..self.rank])
        {
            Ok(extent) => Ok(sum.saturating_add(extent.map_or(0, |it| it.length))),
            Err(error) => Err(self.blame(error, &place).in_file(&self.file.region.path)),
        };
        self.places().try_fold(0, add).map(Some)
    }
}
