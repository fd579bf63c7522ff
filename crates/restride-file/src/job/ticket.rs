//! What a caller and its workers agree on: how a pass is divided, and where the files lie.
//!
//! A *worker* is a thread or a process, perhaps on another machine, that an executor lends. It gets
//! the conversion's settings and a *ticket*, which names one box of one pass. No plan is sent, since
//! the worker comes to the same one by itself.

use std::ops::Range;
use std::path::PathBuf;

use super::settings::Settings;
use crate::boxes::Grid;
use crate::format::Opened;
use crate::format::zarr::NewArray;
use crate::plan::Pass;
use crate::sys::{path_from_bytes, path_to_bytes};
use crate::task::Task;

/// Enough work that starting it does not show, and little enough to occupy many workers.
const TICKET_BYTES: u64 = 64 << 20;

#[derive(Clone)]
pub(super) struct Ticket {
    /// The caller's working folder, from which the settings' paths count.
    pub(super) base: PathBuf,
    /// The folder that the caller has lent out.
    pub(super) shared: PathBuf,
    /// The array's name in the source, which is empty if the store is just that array.
    pub(super) name: String,
    /// Whether it can be planned without a look at the other arrays.
    pub(super) is_independent: bool,
    pub(super) replaces_source: bool,
    /// What the caller found out about the array.
    pub(super) findings: Vec<bool>,
    /// The number of the array's piece.
    pub(super) piece: usize,
    /// The caller's [`fingerprint`].
    pub(super) fingerprint: usize,
    /// What the caller found to be left of the budget for the items.
    pub(super) memory: usize,
    /// How many threads it found room for.
    pub(super) threads: usize,
    /// The tickets of one round may run in any order, once those of the round before are done.
    pub(super) round: usize,
    pub(super) pass: usize,
    pub(super) part: Vec<Range<usize>>,
}

impl Ticket {
    /// Where the workers of a round keep what they have not finished. It goes when the round ends.
    pub(super) fn drafts(&self) -> PathBuf {
        self.shared.join(format!("drafts-{}", self.round))
    }

    /// Where the temporary array of a round lies.
    pub(super) fn blocks(&self, round: usize) -> PathBuf {
        self.shared.join(format!("blocks-{round}"))
    }

    /// The fields, with a zero between them. No path or name in a store has one.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let ends = self.part.iter().flat_map(|range| [range.start, range.end]);
        let Self { piece, fingerprint, memory, threads, round, pass, .. } = *self;
        let numbers = [piece, fingerprint, memory, threads, round, pass];
        let numbers = numbers.into_iter().chain(ends).map(|it| it.to_string().into_bytes());
        let flags =
            [self.is_independent, self.replaces_source].into_iter().chain(self.findings.clone());
        let flags = String::from_iter(flags.map(|flag| if flag { 'y' } else { 'n' }));
        let paths = [&self.base, &self.shared].map(|path| path_to_bytes(path));
        let texts = [self.name.clone(), flags].map(String::into_bytes);
        Vec::from_iter(paths.into_iter().chain(texts).chain(numbers)).join(&0)
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut fields = bytes.split(|&byte| byte == 0);
        let (base, shared) = (path_from_bytes(fields.next()?)?, path_from_bytes(fields.next()?)?);
        let name = str::from_utf8(fields.next()?).ok()?.to_owned();
        let mut flags = fields.next()?.iter().map(|&flag| flag == b'y');
        let (is_independent, replaces_source, findings) =
            (flags.next()?, flags.next()?, flags.collect());
        let numbers = fields
            .map(|it| str::from_utf8(it).ok()?.parse().ok())
            .collect::<Option<Vec<usize>>>()?;
        let (&[piece, fingerprint, memory, threads, round, pass], ends) =
            numbers.split_first_chunk()?;
        let part = ends.as_chunks().0.iter().map(|&[start, end]| start..end).collect();
        Some(Self {
            base,
            shared,
            name,
            is_independent,
            replaces_source,
            findings,
            piece,
            fingerprint,
            memory,
            threads,
            round,
            pass,
            part,
        })
    }
}

/// A checksum of all that decides which bytes go to which file.
pub(super) fn fingerprint(task: &Task, opened: &[Opened], array: &NewArray) -> usize {
    // Each worker opens the files anew. Their devices and inodes may differ between machines.
    let files = opened.iter().flat_map(|it| &it.file).filter(|file| file.is_file());
    let files = Vec::from_iter(files.map(|file| (file.length, file.modified)));
    let sources: Vec<_> = task.sources.iter().map(|it| it.description.to_string()).collect();
    let passes: Vec<_> = task.passes.iter().map(|pass| (&pass.grid, pass.detour)).collect();
    let work = (Vec::from_iter(task.operations()), array.encoding(), passes);
    let all = (env!("CARGO_PKG_VERSION"), files, sources, work, array.description());
    crc32c::crc32c(format!("{all:?}").as_bytes()) as usize
}

/// The boxes into which the tickets divide a pass. No file lies in two of them.
pub(super) fn parts(pass: &Pass, array: &NewArray, settings: &Settings) -> Grid {
    let mut grid = pass.grid.clone();
    if pass.detour.is_none() {
        // A block may end inside a shard, and is then cut in two.
        for (axis, &file) in array.file_shape().iter().enumerate() {
            if !grid.block[axis].is_multiple_of(file) || !grid.shift[axis].is_multiple_of(file) {
                (grid.block[axis], grid.shift[axis]) = (grid.block[axis].next_multiple_of(file), 0);
            }
        }
    }
    let wanted = TICKET_BYTES.min(settings.memory) as usize / pass.item_size();
    for axis in (0..grid.block.len()).rev() {
        let items = grid.block.iter().zip(&grid.shape).map(|(block, size)| block.min(size));
        grid.block[axis] *= (wanted / items.product::<usize>()).clamp(1, grid.count_along(axis));
    }
    grid
}
