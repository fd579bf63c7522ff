//! Moves the tiles of one share, and fetches the source of later ones meanwhile.

use smallvec::SmallVec;

use super::address::Address;
use super::bands::{BandMemory, BandShare, Convert};
use super::cache::{LINE, fence};
use super::channels::Channels;
use super::lookahead::Lookahead;
use super::mover::move_tile;
use super::schedule::{Bands, MAX_TILES_AHEAD, Mover, Schedule, Side, Tiles};
use super::stage::{Rows, Stage, StageMemory};
use super::walk::{Place, Shares, each_tile};
use crate::allocate::grow;
use crate::error::Result;

/// The buffers of one thread.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    stage: StageMemory,
    bands: BandMemory,
    /// One side's tables, redirected to separate buffers.
    redirected: Vec<isize>,
}

impl Scratch {
    pub const fn new() -> Self {
        Self { stage: StageMemory::new(), bands: BandMemory::new(), redirected: Vec::new() }
    }

    pub fn prepare_bands(&mut self, bands: &Bands) -> Result<()> {
        self.bands.prepare(bands)
    }

    /// Grows to suit `schedule`, with separate buffers on the side that `channels` names.
    #[inline]
    pub fn prepare(&mut self, schedule: &Schedule, channels: Option<Side>) -> Result<()> {
        let schedule = match schedule {
            Schedule::Tiles(tiles) => tiles,
            Schedule::Bands(bands) => return self.bands.prepare(bands),
        };
        if let Some(staging) = &schedule.staging {
            self.stage.prepare(staging)?;
        }
        match channels {
            None => Ok(()),
            Some(Side::Source) => grow(&mut self.redirected, schedule.tables.sources.len(), 0),
            Some(_) => grow(&mut self.redirected, schedule.tables.destinations.len(), 0),
        }
    }
}

/// Copies share number `share`. `from` and `to` are the copy's first item on each side, as planned
/// addresses on a side with `channels`. It panics unless `scratch` was prepared for this.
///
/// # Safety
///
/// `shares` is for `schedule`, and has that number. The source's items, and the gaps that the
/// planner was lent, can be read. The share's bytes of the destination can be written, are none of
/// those, and no other thread touches them.
#[inline]
pub(crate) unsafe fn run_share(
    schedule: &Schedule,
    (shares, share): (&Shares, usize),
    (from, to): (Address, Address),
    channels: Option<Channels<'_>>,
    scratch: &mut Scratch,
) {
    let Scratch { stage, bands: memory, redirected } = scratch;
    let schedule = match schedule {
        Schedule::Tiles(tiles) => tiles,
        Schedule::Bands(bands) => {
            let (share, firsts) = ((share, shares.count()), (from, to));
            // SAFETY: the conditions are the same, and a schedule of a copy converts nothing.
            return unsafe {
                BandShare { bands, share, firsts, channels, convert: None, memory }.copy()
            };
        }
    };
    let mut tables = TileTables { schedule, channels, redirected, channel: usize::MAX };
    if let (None, Some(mover), []) = (&schedule.staging, &schedule.direct, &*schedule.axes) {
        let (from, to, tables) = tables.at(from, to);
        // SAFETY: the one tile is the whole copy. Without a stage, the mover does not stream.
        return unsafe { move_tile(mover, tables, from, to, (0, &[])) };
    }
    // SAFETY: `run_tiles` has the same conditions.
    unsafe { run_tiles(tables, (shares, share), (from, to), stage) }
}

/// Runs all of `bands`, and has `convert` turn each cell into one of the destination.
///
/// # Safety
///
/// As [`run_share`]. `convert` reads and writes cells of the sizes that `bands` has.
pub(crate) unsafe fn run_converting(
    bands: &Bands,
    firsts: (Address, Address),
    convert: Convert<'_>,
    Scratch { bands: memory, .. }: &mut Scratch,
) -> Result<()> {
    memory.prepare(bands)?;
    let convert = Some(convert);
    // SAFETY: the one share is the whole copy.
    unsafe { BandShare { bands, share: (0, 1), firsts, channels: None, convert, memory }.copy() };
    Ok(())
}

/// # Safety
///
/// As [`run_share`].
#[inline(never)]
unsafe fn run_tiles(
    tables: TileTables<'_>,
    (shares, share): (&Shares, usize),
    (from, to): (Address, Address),
    memory: &mut StageMemory,
) {
    let schedule = tables.schedule;
    let mut first = Place { from, to, slot: 0, bytes: (0, 0), rows: (0, 0) };
    let mut driver = Driver { tables, stage: None, differences: 0 };
    let mut stage;
    if let Some(staging) = &schedule.staging {
        (first.bytes.1, first.rows.1) = (staging.row_bytes, staging.rows.len());
        stage = Stage::new(staging, schedule.register, memory);
        driver.stage = Some(&mut stage);
        driver.differences = driver.tables.channels.map_or(0, |all| all.destination_differences());
    }

    // Tiles wait in this queue, so that the one being moved can fetch the source of the one that
    // the walk has just reached.
    let mut queue = SmallVec::<[Place; MAX_TILES_AHEAD]>::new();
    let (mut oldest, ahead) = (0, schedule.prefetch.tiles_ahead);
    // SAFETY: the walk gives the tiles of the share, and each is moved once before the finish.
    unsafe {
        each_tile(schedule, shares, share, first, &mut |place| {
            if queue.len() < ahead {
                return queue.push(place);
            }
            let Some(waiting) = queue.get_mut(oldest) else {
                return driver.move_tile(&place, &place);
            };
            driver.move_tile(waiting, &place);
            *waiting = place;
            oldest = if oldest + 1 == ahead { 0 } else { oldest + 1 };
        });
        for waiting in queue[oldest..].iter().chain(&queue[..oldest]) {
            driver.move_tile(waiting, waiting);
        }
        if let Some(stage) = driver.stage {
            stage.finish();
            fence();
        }
    }
}

/// The schedule's tables, as they are for a tile.
struct TileTables<'a> {
    schedule: &'a Tiles,
    channels: Option<Channels<'a>>,
    redirected: &'a mut [isize],
    /// `redirected` now holds the offsets for tiles that start in this channel.
    channel: usize,
}

impl TileTables<'_> {
    /// The real addresses of a place on the two sides.
    #[inline]
    fn resolve(&self, from: Address, to: Address) -> (Address, Address) {
        match self.channels {
            None => (from, to),
            Some(channels @ Channels { side: Side::Source, .. }) => (channels.resolve(from).1, to),
            Some(channels) => (from, channels.resolve(to).1),
        }
    }

    /// The real addresses of a tile, and the offsets of the source and the destination from them.
    #[inline]
    fn at(&mut self, from: Address, to: Address) -> (Address, Address, (&[isize], &[isize])) {
        let (sources, destinations) =
            (&*self.schedule.tables.sources, &*self.schedule.tables.destinations);
        let Some(channels) = self.channels else { return (from, to, (sources, destinations)) };
        let is_source = channels.side == Side::Source;
        let (planned, table) = if is_source { (from, sources) } else { (to, destinations) };
        let ((channel, real), redirected) =
            (channels.resolve(planned), &mut self.redirected[..table.len()]);
        if channel != self.channel {
            channels.redirect(channel, table, redirected);
            self.channel = channel;
        }
        match is_source {
            true => (real, to, (redirected, destinations)),
            false => (from, real, (sources, redirected)),
        }
    }
}

struct Driver<'a, 'b> {
    tables: TileTables<'a>,
    stage: Option<&'a mut Stage<'b>>,
    /// The bits in which the addresses of separate destinations differ.
    differences: usize,
}

impl Driver<'_, '_> {
    /// Moves the tile at `place`, and fetches the one at `later`.
    ///
    /// # Safety
    ///
    /// `place` is a tile of a share that meets the conditions of [`run_share`].
    #[inline]
    unsafe fn move_tile(&mut self, place: &Place, later: &Place) {
        let schedule = self.tables.schedule;
        let (later_from, later_to) = self.tables.resolve(later.from, later.to);
        let channel = self.tables.channels.map_or(0, |channels| channels.destination_of(place.to));
        let (from, to, tables) = self.tables.at(place.from, place.to);
        let lines = &tables.0[schedule.prefetch.sources.clone()];
        // One line of the later tile is fetched for each line that is streamed. Any that would be
        // left over are fetched now.
        let streamed = schedule
            .staging
            .as_ref()
            .filter(|it| it.streams)
            .map_or(0, |it| it.rows.len() * (it.row_bytes / LINE));
        let (now, lines) = lines.split_at(lines.len().saturating_sub(streamed));
        let is_aligned = (to.0 | self.differences) & (schedule.alignment - 1) == 0;
        let direct = schedule.direct.as_ref().filter(|_| is_aligned);
        if !direct.is_some_and(Mover::fetches_its_loads) {
            Lookahead::new(later_from, now).finish();
        }
        if let Some(mover) = direct {
            Lookahead::new(later_to, &tables.1[schedule.prefetch.destinations.clone()]).finish();
            // SAFETY: a tile lies within its share by invariant 2, and this one is aligned.
            return unsafe { move_tile(mover, tables, from, to, (later_from - from, lines)) };
        }
        let (Some(staging), Some(stage)) = (&schedule.staging, &mut self.stage) else {
            unreachable!("what is not moved directly has a stage");
        };
        let rows = Rows {
            to,
            offsets: &tables.1[staging.rows.clone()][place.rows.0..place.rows.1],
            channel,
            first: place.rows.0,
            slot: place.slot,
            bytes: place.bytes.0..place.bytes.1,
        };
        // SAFETY: with its offsets as planned, the staged mover writes the stage's rows by
        // invariant 5. It does not stream. Those rows are bytes of the share, which can be written
        // until the stage is finished.
        unsafe {
            move_tile(
                &staging.mover,
                (tables.0, &schedule.tables.destinations),
                from,
                stage.start(),
                (0, &[]),
            );
            stage.flush(rows, Lookahead::new(later_from, lines));
        }
    }
}
