//! Plans a shuffle: the short inner loops make a cell, and the next one steps from cell to cell.

use super::group::{Grouping, Rows};
use super::nest::{Loops, Nest};
use super::offsets::offsets;
use super::strategy::{Machine, RUN_BYTES, Strategy, column_limit};
use super::window::cover;
use crate::kernel::{Backend, LINE, Loop, Mover, Shuffle, ShuffledVector};

/// Larger cells need more tables than they are worth, and the loop that would fill one is long
/// enough to step along.
const MAX_CELL_BYTES: usize = 256;
/// Each vector of a step takes a pass over the tile, and tables of its own.
const MAX_PERIOD_VECTORS: usize = 7;
/// The most windows of one vector that the kernel keeps in registers.
const HELD_WINDOWS: usize = 6;
/// Cycles to store a vector.
const STORE_COST: f32 = 0.3;
/// Cycles to start a pass over one piece.
const PIECE_COST: f32 = 4.0;

/// Cycles to load a window and shuffle it.
fn window_cost(backend: Backend) -> f32 {
    match backend {
        Backend::Portable => 24.0,
        Backend::Neon => 0.8,
        Backend::Avx2 => 1.2,
        // Nearly every such load straddles two lines.
        Backend::Avx512 => 1.8,
    }
}

/// The cells in a step, of the `len` in a piece.
///
/// A store that straddles two lines costs two or more, so a step is a whole number of vectors
/// wherever a few make one and the piece has room.
fn step_cells(cell_bytes: usize, len: usize, vector_bytes: usize) -> usize {
    let period = vector_bytes >> cell_bytes.trailing_zeros().min(vector_bytes.ilog2());
    let suits = len.is_multiple_of(period) || len >= 4 * period;
    match suits && period * cell_bytes <= MAX_PERIOD_VECTORS * vector_bytes {
        true => period,
        false => (vector_bytes / cell_bytes).clamp(1, len),
    }
}

/// A shuffle, if one applies and costs less than `to_beat`.
pub(super) fn strategy(nest: &Nest, machine: Machine, to_beat: f32) -> Option<Strategy> {
    let geometry = machine.backend.geometry(false);
    let contiguous = nest.contiguous_depth();
    if nest.unit >= RUN_BYTES || contiguous == 0 || !(geometry.masks_loads || machine.reads_span) {
        return None;
    }
    let depth =
        (1..contiguous).take_while(|&depth| nest.bytes_within(depth) <= MAX_CELL_BYTES).count();
    let (cell_bytes, along) = (nest.bytes_within(depth), nest.loops[depth]);
    let step_cells = step_cells(cell_bytes, along.len, geometry.bytes);
    let step_bytes = step_cells * cell_bytes;
    let vector_count = step_bytes.div_ceil(geometry.bytes);

    // A step that is shorter than a vector ends its piece with a partial store.
    let partial_cost = if step_bytes < geometry.bytes && !geometry.masks_loads { 8.0 } else { 0.0 };
    let steps_per_line =
        along.len.div_ceil(step_cells) as f32 * LINE as f32 / (along.len * cell_bytes) as f32;
    let pieces_per_line = LINE as f32 / (along.len * cell_bytes) as f32;
    let fixed_cost = vector_count as f32
        * (STORE_COST * steps_per_line + (PIECE_COST + partial_cost) * pieces_per_line);
    // Cells in different lines are taken one row at a time, which the caches like less than squares.
    let scatter = if along.source.unsigned_abs() >= LINE { 2.0 } else { 1.0 };
    let cost_per_window = window_cost(machine.backend) * scatter * steps_per_line;
    let affordable = ((to_beat - fixed_cost) / cost_per_window) as usize;
    // The windows that do not fit in registers cost half as much again.
    let spilled = affordable.saturating_sub(HELD_WINDOWS * vector_count);
    let max_windows = affordable - spilled / 3;
    // Cells that lie far apart need a window each, which saves building tables to find that out.
    let apart = along.source.unsigned_abs() >= geometry.group;
    let groups = geometry.bytes / geometry.group;
    if max_windows < vector_count.max(if apart { step_cells / groups } else { 0 }) {
        return None;
    }

    let mut loops = Loops::from_slice(&nest.loops[..=depth]);
    loops.insert(0, Loop::bytes(nest.unit));
    let sources = offsets(&loops, step_bytes, |axis| axis.source);
    let (mut vectors, mut windows) = (Vec::with_capacity(vector_count), Vec::new());
    for nth in 0..vector_count {
        // The last vector is moved back to end with the step.
        let destination = (nth * geometry.bytes).min(step_bytes.saturating_sub(geometry.bytes));
        let wanted: [_; LINE] = std::array::from_fn(|at| sources.get(destination + at).copied());
        let first = windows.len();
        if !cover(&wanted[..geometry.bytes], geometry, max_windows - first, &mut windows) {
            return None;
        }
        let last_offset = windows[first..].iter().flat_map(|window| window.offsets).max()?;
        let reach = last_offset.saturating_add_unsigned(geometry.group);
        vectors.push(ShuffledVector { destination, windows: first..windows.len(), reach });
    }

    Some(Strategy {
        mover: Mover::Shuffle(Shuffle { cell_step: along.source, step_cells, vectors, windows }),
        grouping: Grouping::new(nest, depth..column_limit(nest), Rows::Nearby),
        side: 1,
        needs_stage: false,
    })
}
