//! A test of the invariants that [`schedule`](super::schedule) lists, for debug builds.
//!
//! It follows a mover's tables as the kernels do, and compares the bytes that they would touch with
//! those of the tile.

use std::ops::Range;

use super::cache::LINE;
use super::register::LANE;
use super::schedule::{
    Level, Loop, MAX_TILES_AHEAD, Method, Mover, SHUFFLE_INPUTS, Side, Stores, Tiles,
};

/// Stretches of bytes of one length: one at each sum of an offset from each list.
struct Accesses<'a> {
    lists: [&'a [isize]; 2],
    /// The further offsets that a method's loops add: the lowest and the highest.
    reach: (isize, isize),
    len: usize,
}

impl Accesses<'_> {
    fn span(&self) -> Range<isize> {
        let ends = self.lists.map(|list| (list.iter().min(), list.iter().max()));
        let sum =
            |one: Option<&isize>, other: Option<&isize>| one.unwrap_or(&0) + other.unwrap_or(&0);
        let (low, high) = (sum(ends[0].0, ends[1].0), sum(ends[0].1, ends[1].1));
        low + self.reach.0..high + self.reach.1 + self.len as isize
    }
}

/// From the lowest byte of `loops` on one side to the end of the highest.
fn span(loops: &[Loop], side: Side) -> Range<isize> {
    let reaches = loops.iter().map(|axis| axis.reach(side));
    reaches.fold(0..1, |span, reach| span.start + reach.min(0)..span.end + reach.max(0))
}

fn either_way(reach: isize) -> (isize, isize) {
    (reach.min(0), reach.max(0))
}

impl Tiles {
    /// Panics if an invariant does not hold. `unit` and `loops` are the whole copy's.
    pub fn check(&self, unit: usize, loops: &[Loop]) {
        let count = |loops: &[Loop]| loops.iter().map(|axis| axis.len).product::<usize>();
        let chunks: usize = self.axes.iter().map(|axis| axis.chunk).product();
        let wholes: usize = self.axes.iter().map(|axis| axis.whole.len).product();
        assert_eq!(count(&self.tile) / chunks * wholes, unit * count(loops), "tiles miss indices");
        assert!(self.prefetch.tiles_ahead <= MAX_TILES_AHEAD);
        for (nth, axis) in self.axes.iter().enumerate() {
            assert!((1..axis.whole.len).contains(&axis.chunk), "{axis:?} is no longer than a tile");
            let is_its =
                |level: &&Level| matches!(level, Level::Tiles { axis, .. } if *axis == nth);
            assert_eq!(self.levels.iter().filter(is_its).count(), 1, "{axis:?} needs one level");
            if let Some(side) = axis.aligns {
                let step = axis.whole.step(side);
                assert!(step > 0 && axis.chunk * step as usize >= LINE, "{axis:?} cannot align");
            }
        }
        if let Some(mover) = &self.direct {
            assert!(self.staging.is_some() || !mover.streams && self.alignment == 1);
            self.check_mover(mover, span(&self.tile, Side::Destination));
        }
        if let Some(staging) = &self.staging {
            let (rows, row_bytes) = (staging.rows.len(), staging.row_bytes);
            assert!(!staging.mover.streams && row_bytes <= staging.pitch);
            assert_eq!(rows * row_bytes, count(&self.tile), "the stage does not hold a tile");
            self.check_mover(&staging.mover, 0..((rows - 1) * staging.pitch + row_bytes) as isize);
            let lists = [&self.tables.destinations[staging.rows.clone()], &[]];
            let flushed = Accesses { lists, reach: (0, 0), len: row_bytes };
            assert_eq!(flushed.span(), span(&self.tile, Side::Destination));
        }
    }

    /// `target` is the span of the bytes that the mover must write.
    fn check_mover(&self, mover: &Mover, target: Range<isize>) {
        assert!(self.register.and_narrower().contains(&mover.register));
        let geometry = mover.register.geometry();
        let sources = &self.tables.sources[mover.sources.clone()];
        let destinations = &self.tables.destinations[mover.destinations.clone()];
        let sources = sources.split_at(sources.len() - mover.repeats);
        let destinations = destinations.split_at(destinations.len() - mover.repeats);
        let (own_sources, own_destinations) = (sources.0.len(), destinations.0.len());
        let mut loads = Accesses { lists: sources.into(), reach: (0, 0), len: 0 };
        let mut stores = Accesses { lists: destinations.into(), reach: (0, 0), len: 0 };
        // The steps that a mover which streams adds to its offsets. Each must be a multiple of the
        // alignment.
        let mut streamed_steps = [0; 3];
        match &mover.method {
            Method::Units(units) => {
                assert_eq!(own_sources, own_destinations);
                assert_eq!(units.along.is_some(), own_sources == 0);
                let along = units.along.unwrap_or(Loop::ONCE);
                (loads.reach, loads.len) = (either_way(along.reach(Side::Source)), units.unit);
                (stores.reach, stores.len) = ((0, along.reach(Side::Destination)), units.unit);
                streamed_steps = [units.unit as isize, along.destination, own_sources as isize];
            }
            Method::Fill(fill) => {
                assert!(!mover.streams && fill.bytes >= geometry.bytes);
                assert!(fill.span <= LANE && fill.cell_bytes <= LANE);
                (loads.reach, loads.len) = ((fill.start, fill.start), fill.span);
                stores.len = fill.bytes;
            }
            Method::Shuffle(shuffle) => {
                assert!(mover.register.runs_shuffles() && SHUFFLE_INPUTS.contains(&own_sources));
                let indices = own_sources * own_destinations * geometry.bytes;
                assert!(shuffle.indices.len() * LINE >= indices);
                let (along, second) = (shuffle.along, shuffle.second_group);
                assert!((1..=along.len).contains(&shuffle.step) && along.destination > 0);
                let last = (along.len - shuffle.step + second) as isize;
                (loads.reach, loads.len) = (either_way(last * along.source), geometry.group);
                (stores.reach, stores.len) = ((0, last * along.destination), geometry.group);
                assert!(!mover.streams || self.alignment >= geometry.group);
                let apart = second as isize * along.destination;
                match &shuffle.stores {
                    Stores::Whole => assert_eq!(apart as usize, geometry.bytes - geometry.group),
                    Stores::Groups => assert_eq!(geometry.groups(), 2),
                    Stores::Masked(masks) => {
                        assert!(geometry.masks_stores && masks.len() == own_destinations);
                        let end =
                            |(&start, mask): (&isize, &u64)| start + 1 + mask.ilog2() as isize;
                        let end = destinations.0.iter().zip(masks).map(end).max();
                        let last_start = destinations.0.iter().max();
                        stores.len = (end.unwrap() - last_start.unwrap()) as usize;
                    }
                }
                let step = shuffle.step as isize * along.destination;
                streamed_steps = [apart, step, stores.reach.1];
            }
            Method::Transpose(transpose) => {
                let side = geometry.bytes / transpose.slot;
                let (columns, rows) = (own_sources, own_destinations);
                assert!(columns >= side && rows >= side, "the tile is smaller than a square");
                stores.len = columns * transpose.cell_bytes;
                loads.len = rows * transpose.slot;
                if let Some(spread) = &transpose.spread {
                    assert!(!mover.streams && 2 * transpose.cell_bytes >= transpose.slot);
                    assert!(side.min(rows - side) * spread.spacing >= spread.slack);
                    let last_group = rows - geometry.group / transpose.slot;
                    loads.len = last_group * spread.spacing + geometry.group - spread.slack;
                }
                assert!(!mover.streams || self.alignment == LINE && geometry.bytes > LANE);
                streamed_steps[0] = stores.len as isize;
            }
        }
        assert_eq!(loads.span(), span(&self.tile, Side::Source), "{mover:?} loads other bytes");
        assert_eq!(stores.span(), target, "{mover:?} stores other bytes");
        if mover.streams {
            let mut offsets = stores.lists.into_iter().flatten().chain(&streamed_steps);
            assert!(self.alignment >= LANE);
            assert!(offsets.all(|offset| offset % self.alignment as isize == 0), "{mover:?}");
        }
    }
}
