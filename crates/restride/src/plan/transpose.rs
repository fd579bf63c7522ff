//! Plans a transpose: a cell of at most a lane, columns along the destination and rows along the
//! source.

use super::group::{Grouping, Rows};
use super::nest::{Loops, Nest};
use super::offsets::fill_offsets;
use super::strategy::{Machine, Strategy};
use super::window::cover;
use crate::kernel::{Backend, Geometry, LANE, LINE, Loop, Mover, Transpose, Window};

/// The most bytes in a row that stays whole, so that it can join the next one in the stage.
pub(super) const MAX_JOINED_WIDTH: usize = 512;
/// Cycles to start a block.
const BLOCK_COST: f32 = 60.0;
/// Cycles for one row to leave the stage by itself.
const ROW_COST: f32 = 4.0;
/// Memory takes shorter writes than this slowly, at about this many more cycles a line.
const SHORT_STRETCH: usize = 4 * LINE;
const SHORT_STRETCH_COST: f32 = 16.0;

/// A way to turn a nest in squares, whose tables are yet to be built.
pub(super) struct Squares {
    pub cost: f32,
    grouping: Grouping,
    cell: Cell,
    narrow: bool,
}

/// The cheapest squares, if any cost less than `to_beat`.
pub(super) fn cheapest(nest: &Nest, machine: Machine, mut to_beat: f32) -> Option<Squares> {
    let contiguous = nest.contiguous_depth();
    let mut best = None;
    for depth in (0..contiguous).take_while(|&depth| nest.bytes_within(depth) <= LANE) {
        let grouping = Grouping::new(nest, depth..contiguous, Rows::Even);
        let Some(cell) = Cell::new(nest, &grouping) else { continue };
        let costs = [false, true]
            .into_iter()
            .filter_map(|narrow| Some((cost(nest, &grouping, &cell, machine, narrow)?, narrow)));
        if let Some((cost, narrow)) = costs.min_by(|a, b| a.0.total_cmp(&b.0))
            && cost < to_beat
        {
            to_beat = cost;
            best = Some(Squares { cost, grouping, cell, narrow });
        }
    }
    best
}

/// Whether the rows are best kept in the destination's order, because each continues the last.
/// Otherwise they are all made to run forwards in the source.
pub(super) fn rows_join(nest: &Nest, grouping: &Grouping) -> bool {
    let is_backwards = |&nth: &usize| nest.loops[nth].source < 0;
    grouping.joined_depth(nest) == grouping.rows.len()
        && nest.bytes_within(grouping.columns.end) <= MAX_JOINED_WIDTH
        && grouping.rows.iter().all(|row| is_backwards(row) == is_backwards(&grouping.rows[0]))
}

/// What lies where a row and a column meet.
struct Cell {
    bytes: usize,
    /// The source offset of each byte.
    sources: [isize; LANE],
    /// From one row's cell to the next in the source.
    spacing: isize,
    slot: usize,
}

impl Cell {
    fn new(nest: &Nest, grouping: &Grouping) -> Option<Self> {
        let spacing = nest.loops[*grouping.rows.first()?].source;
        let spacing = if rows_join(nest, grouping) { spacing } else { spacing.abs() };
        let mut loops = Loops::from_slice(&nest.loops[..grouping.columns.start]);
        loops.insert(0, Loop::bytes(nest.unit));
        let bytes = nest.bytes_within(grouping.columns.start);
        let span =
            1 + loops.iter().map(|axis| (axis.len - 1) * axis.source.unsigned_abs()).sum::<usize>();
        // A slot that also covers the cell's source lets one window fill a whole group.
        let widest = bytes.max(span).max(spacing.unsigned_abs());
        (widest <= LANE).then(|| {
            let mut sources = [0; LANE];
            fill_offsets(&mut sources[..bytes], &loops, |axis| axis.source);
            Self { bytes, sources, spacing, slot: widest.next_power_of_two() }
        })
    }

    /// Whether cells fill their slots just as they lie in the source.
    fn is_plain(&self) -> bool {
        self.spacing == self.slot as isize
            && self.sources[..self.bytes].iter().copied().eq(0..self.spacing)
    }

    /// The window that puts the cells of `rows` rows in their slots.
    fn spread(&self, rows: usize, geometry: Geometry) -> Window {
        let mut wanted = [None; LINE];
        for (row, slot) in wanted[..geometry.bytes].chunks_mut(self.slot).enumerate().take(rows) {
            for (wanted, source) in slot.iter_mut().zip(&self.sources[..self.bytes]) {
                *wanted = Some(row as isize * self.spacing + source);
            }
        }
        let mut windows = Vec::with_capacity(1);
        let fits = cover(&wanted[..geometry.bytes], geometry, 1, &mut windows);
        assert!(fits, "a slot covers its cell's source");
        windows[0]
    }

    /// The shuffle that moves each group's cells together at its start.
    fn squeeze(&self, geometry: Geometry) -> [u8; LINE] {
        let mut indices = [0; LINE];
        for group in indices.chunks_mut(geometry.group) {
            let kept = (0..geometry.group as u8)
                .filter(|&at| usize::from(at) & (self.slot - 1) < self.bytes);
            group.iter_mut().zip(kept).for_each(|(index, at)| *index = at);
        }
        indices
    }
}

/// Cycles for each line written, if such squares can be used.
fn cost(
    nest: &Nest,
    grouping: &Grouping,
    cell: &Cell,
    machine: Machine,
    narrow: bool,
) -> Option<f32> {
    let geometry = machine.backend.geometry(narrow);
    let side = geometry.bytes / cell.slot;
    let (rows, columns) = (grouping.row_count(nest), grouping.column_count(nest));
    let (lacks_rows, lacks_columns) = (rows < side, columns < side);
    let (spreads, squeezes) = (!cell.is_plain() || lacks_rows, cell.bytes < cell.slot);
    // Only single lanes store their rows in order, which mends what a short row spills.
    if (lacks_rows || lacks_columns) && !narrow
        || spreads && !(geometry.masks_loads || machine.reads_span)
    {
        return None;
    }

    let shuffles = (LANE / cell.slot).ilog2()
        + (geometry.bytes / LANE).ilog2()
        + u32::from(spreads)
        + u32::from(squeezes);
    let shuffle_cost =
        if machine.backend == Backend::Portable { 1.0 + 6.0 * f32::from(spreads) } else { 0.35 };
    let vector_cost = if narrow { 1.3 } else { 1.5 } + shuffle_cost * shuffles as f32;
    let waste = |count: usize| count.next_multiple_of(side) as f32 / count as f32;
    let squares =
        vector_cost * waste(rows) * waste(columns) * LINE as f32 / (side * cell.bytes) as f32;
    // A loop that the rows must have can cut the columns short, which other movers never suffer.
    let blocks = BLOCK_COST * LINE as f32 / (rows * columns * cell.bytes) as f32;
    let joined = rows_join(nest, grouping);
    let leaves_by_rows = squeezes || !joined && (lacks_rows || lacks_columns);
    let flushes =
        if leaves_by_rows { ROW_COST * LINE as f32 / (columns * cell.bytes) as f32 } else { 0.0 };
    let is_cut_short = grouping.stretch(nest, joined) < SHORT_STRETCH
        && nest.bytes_within(nest.contiguous_depth()) >= SHORT_STRETCH;
    Some(
        squares
            + blocks
            + flushes
            + if machine.streams && is_cut_short { SHORT_STRETCH_COST } else { 0.0 },
    )
}

impl Squares {
    pub fn strategy(self, nest: &Nest, backend: Backend) -> Strategy {
        let Self { grouping, cell, narrow, .. } = self;
        let geometry = backend.geometry(narrow);
        let side = geometry.bytes / cell.slot;
        let (rows, columns) = (grouping.row_count(nest), grouping.column_count(nest));
        let squeezes = cell.bytes < cell.slot;
        let in_step = |step: isize| step % geometry.bytes as isize == 0;
        let transpose = Transpose {
            slot: cell.slot,
            narrow,
            spread: (!cell.is_plain() || rows < side).then(|| cell.spread(rows, geometry)),
            squeeze: squeezes.then(|| cell.squeeze(geometry)),
            loads_in_step: nest.loops[grouping.columns.clone()]
                .iter()
                .all(|axis| in_step(axis.source)),
            stores_in_step: grouping.rows.iter().all(|&nth| in_step(nest.loops[nth].destination)),
            cell_sources: cell.sources,
        };
        let needs_stage = rows < side || columns < side || squeezes;
        Strategy { mover: Mover::Transpose(Box::new(transpose)), grouping, side, needs_stage }
    }
}
