//! Plans a transpose: a cell of at most a lane, columns along the destination and rows along the
//! source.

use super::group::{Grouping, Rows};
use super::nest::{Loops, Nest, offsets};
use super::strategy::{Machine, Strategy};
use super::window::cover;
use crate::kernel::{Backend, Geometry, LANE, LINE, Loop, Mover, Transpose, Window};

/// The most bytes in a row that stays whole, so that it can join the next one in the stage.
pub(super) const MAX_JOINED_WIDTH: usize = 512;

pub(super) fn strategy(nest: &Nest, machine: Machine, mut to_beat: f32) -> Option<Strategy> {
    let contiguous = nest.contiguous_depth();
    let mut best = None;
    for depth in (0..contiguous).take_while(|&depth| nest.bytes_within(depth) <= LANE) {
        let grouping = Grouping::new(nest, depth..contiguous, Rows::Even);
        let Some(cell) = Cell::new(nest, &grouping) else { continue };
        for narrow in [false, true] {
            if let Some(strategy) = squares(nest, &grouping, &cell, machine, narrow, to_beat) {
                to_beat = strategy.cost;
                best = Some(strategy);
            }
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
            sources[..bytes].copy_from_slice(&offsets(&loops, bytes, |axis| axis.source));
            Self { bytes, sources, spacing, slot: widest.next_power_of_two() }
        })
    }

    /// Whether cells fill their slots just as they lie in the source.
    fn is_plain(&self) -> bool {
        self.spacing == self.slot as isize
            && self.sources[..self.bytes].iter().copied().eq(0..self.spacing)
    }

    /// The window that puts the cells of `rows` rows in their slots.
    fn spread(&self, rows: usize, geometry: Geometry) -> Option<Window> {
        let mut wanted = [None; LINE];
        for (row, slot) in wanted[..geometry.bytes].chunks_mut(self.slot).enumerate().take(rows) {
            for (wanted, source) in slot.iter_mut().zip(&self.sources[..self.bytes]) {
                *wanted = Some(row as isize * self.spacing + source);
            }
        }
        let mut windows = Vec::with_capacity(1);
        cover(&wanted[..geometry.bytes], geometry, 1, &mut windows).then(|| windows[0])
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

fn squares(
    nest: &Nest,
    grouping: &Grouping,
    cell: &Cell,
    machine: Machine,
    narrow: bool,
    to_beat: f32,
) -> Option<Strategy> {
    let geometry = machine.backend.geometry(narrow);
    let side = geometry.bytes / cell.slot;
    let (rows, columns) = (grouping.row_count(nest), grouping.column_count(nest));
    let (lacks_rows, lacks_columns) = (rows < side, columns < side);
    let (spreads, squeezes) = (!cell.is_plain() || lacks_rows, cell.bytes < cell.slot);
    // Only single lanes store their rows in order, which mends what a short row spills.
    let can_be_partial = narrow && (!lacks_columns || !squeezes && rows_join(nest, grouping));
    if (lacks_rows || lacks_columns) && !can_be_partial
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
    let vector_cost = 1.3 + shuffle_cost * shuffles as f32;
    let waste = |count: usize| count.next_multiple_of(side) as f32 / count as f32;
    let cost =
        vector_cost * waste(rows) * waste(columns) * LINE as f32 / (side * cell.bytes) as f32;
    if cost >= to_beat {
        return None;
    }

    let spread = if spreads { Some(cell.spread(rows, geometry)?) } else { None };
    let squeeze = squeezes.then(|| cell.squeeze(geometry));
    Some(Strategy {
        cost,
        mover: Mover::Transpose(Box::new(Transpose {
            slot: cell.slot,
            narrow,
            spread,
            squeeze,
            cell_sources: cell.sources,
        })),
        grouping: grouping.clone(),
        side,
        needs_stage: lacks_rows || lacks_columns || squeezes,
    })
}
