//! Plans a transpose: a cell of at most a lane, columns along the destination and rows along the
//! source.

use super::candidate::{Built, Candidate, Request, keep_cheaper};
use super::nest::{Nest, Numbers, by_rising_step, forwards, lowest, stretches, tuples};
use super::tables::fill_offsets;
use crate::error::Result;
use crate::kernel::{
    Geometry, LANE, LINE, Line, Loop, Method, Register, Side, Spread, Tables, Transpose,
};

/// Cycles to start a square, and one repeat.
const SQUARE_COST: f32 = 3.0;
const START_COST: f32 = 10.0;

pub(super) struct TransposeCandidate {
    cost: f32,
    register: Register,
    cell: Cell,
    /// The columns are the loops from the cell's up to this one.
    columns_end: usize,
    /// The rows' loops, by rising source step.
    rows: Numbers,
}

/// What lies where a row and a column meet.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    /// The cell is made of this many of the innermost loops.
    depth: usize,
    bytes: usize,
    /// From its lowest byte in the source to the end of its highest.
    span: usize,
    /// The distance from one row's cell to the next in the source.
    spacing: usize,
    pub slot: usize,
    pub is_plain: bool,
}

impl Cell {
    pub fn new(tile: &Nest, depth: usize, spacing: usize, max_gap: usize) -> Option<Self> {
        let (span, apart) = stretches(&tile.byte_loops()[..=depth], Side::Source, max_gap);
        let bytes = tile.bytes_within(depth);
        // A slot that also covers the cell's source lets one load fill a whole group.
        let slot = bytes.max(span).max(spacing).checked_next_power_of_two()?;
        let is_plain = depth == 0 && bytes == slot && spacing == slot;
        let can_spread = (2..LANE).contains(&slot)
            && 2 * bytes >= slot
            && apart.is_empty()
            && spacing.saturating_sub(span) <= max_gap;
        let cell = Self { depth, bytes, span, spacing, slot, is_plain };
        (is_plain || can_spread).then_some(cell)
    }

    /// The bytes that a group's load has beyond its cells.
    fn slack(&self, geometry: Geometry) -> usize {
        geometry.group - ((geometry.group / self.slot - 1) * self.spacing + self.span)
    }

    /// Whether squares can be loaded from a stretch of this many cells.
    pub fn fits_row(&self, cells: usize, geometry: Geometry) -> bool {
        let side = geometry.bytes / self.slot;
        let can_spread = || {
            geometry.shuffles
                && side.min(cells - side) * self.spacing >= self.slack(geometry)
                && (geometry.groups() == 1 || (LANE / self.slot * self.bytes).is_multiple_of(4))
        };
        side > 1 && cells >= side && (self.is_plain || can_spread())
    }

    /// Cycles for one repeat of that many rows and columns, if such squares can be used.
    fn cycles(&self, rows: usize, columns: usize, geometry: Geometry) -> Option<f32> {
        let side = geometry.bytes / self.slot;
        if columns < side || !self.fits_row(rows, geometry) {
            return None;
        }
        let (shuffles, stores) =
            if self.is_plain { (side.ilog2(), 1.0) } else { (side.ilog2() + 4, 2.0) };
        // A 64-byte instruction takes as long as two of 32 bytes on many CPUs.
        let width = (geometry.bytes as f32 / 32.0).max(1.0);
        let shuffle = if geometry.shuffles { 0.45 * width } else { 1.0 };
        let vector = 0.5 + (shuffle * shuffles as f32).max(1.2 * width.max(stores));
        let squares = rows.div_ceil(side) * columns.div_ceil(side);
        Some(START_COST + squares as f32 * (SQUARE_COST + side as f32 * vector))
    }
}

pub(super) fn candidate(request: Request<'_>) -> Option<TransposeCandidate> {
    let (tile, machine) = (request.tile, request.machine);
    let (loops, contiguous) = (&tile.loops, tile.contiguous_depth());
    let source_order = by_rising_step(loops, Side::Source);
    let mut best = None;
    for depth in (0..contiguous).take_while(|&depth| tile.bytes_within(depth) <= LANE) {
        // The first loop after the cell is a column, so the rows end where it comes in the source.
        let outside = source_order.iter().copied().filter(|&nth| nth >= depth);
        let mut possible_rows = outside.take_while(|&nth| nth > depth).peekable();
        let Some(&first) = possible_rows.peek() else { continue };
        let spacing = loops[first].source.unsigned_abs();
        let cell = Cell::new(tile, depth, spacing, machine.max_gap);
        let Some(cell) = cell.filter(|it| it.is_plain || !request.streams) else { continue };
        let (mut rows, mut row_count, mut columns_end) = (Numbers::new(), 1, contiguous);
        for nth in possible_rows {
            if loops[nth].source.unsigned_abs() != row_count * spacing {
                break;
            }
            rows.push(nth);
            (row_count, columns_end) = (row_count * loops[nth].len, columns_end.min(nth));
            let columns = tuples(&loops[depth..columns_end]);
            if request.streams && !fills_whole_lines(&loops[columns_end..], columns * cell.bytes) {
                continue;
            }
            let can_store = |it: &&Register| !request.streams || it.geometry().bytes > LANE;
            for &register in machine.register.and_narrower().iter().filter(can_store) {
                if let Some(cycles) = cell.cycles(row_count, columns, register.geometry()) {
                    let units = row_count * tuples(&loops[..columns_end]);
                    let (cost, rows) = (request.cost(cycles, units), rows.clone());
                    keep_cheaper(
                        &mut best,
                        TransposeCandidate { cost, register, cell, columns_end, rows },
                    );
                }
            }
        }
    }
    best
}

/// Whether stretches of `bytes` at each index of `outer` are whole lines, if the first one is.
fn fills_whole_lines(outer: &[Loop], bytes: usize) -> bool {
    bytes.is_multiple_of(LINE) && outer.iter().all(|axis| axis.destination % LINE as isize == 0)
}

impl Candidate for TransposeCandidate {
    fn cost(&self) -> f32 {
        self.cost
    }

    fn build(&self, request: Request<'_>, tables: &mut Tables) -> Result<Built> {
        let Self { register, cell, columns_end, .. } = *self;
        let (loops, geometry) = (&request.tile.loops, register.geometry());
        let cell_loops = &request.tile.byte_loops()[..=cell.depth];
        // Rows run forwards in the source, so one that ran backwards now starts from its end.
        let mut starts = (lowest(cell_loops, Side::Source), 0);
        let rows = forwards(self.rows.iter().map(|&nth| loops[nth]), &mut starts);
        tables.append(Side::Source, &loops[cell.depth..columns_end], starts.0)?;
        tables.append(Side::Destination, &rows, starts.1)?;
        let transpose = Transpose {
            cell_bytes: cell.bytes,
            slot: cell.slot,
            spread: (!cell.is_plain).then(|| spread(cell, cell_loops, geometry)),
            steps: match (&loops[cell.depth..columns_end], &*rows) {
                ([columns], [rows]) if request.machine.channels.is_none() => {
                    Some((columns.source, rows.destination))
                }
                _ => None,
            },
            stores_in_step: rows.iter().all(|axis| axis.destination % geometry.bytes as isize == 0),
        };
        Ok(Built {
            register,
            method: Method::Transpose(transpose),
            repeats: request.loops_without(|nth| nth < columns_end || self.rows.contains(&nth)),
        })
    }
}

pub(super) fn spread(cell: Cell, cell_loops: &[Loop], geometry: Geometry) -> Spread {
    let Cell { bytes, spacing, slot, .. } = cell;
    let mut sources = [-lowest(cell_loops, Side::Source); LANE];
    fill_offsets(&mut sources[..bytes], cell_loops, Side::Source);
    let slack = cell.slack(geometry);
    let into_slots = |skipped: usize| {
        Line(std::array::from_fn(|at| {
            let (row, byte) = (at % geometry.group / slot, (at % slot).min(bytes - 1));
            (skipped + row * spacing + sources[byte] as usize) as u8
        }))
    };

    // The byte of a square's row that each byte of the register is to hold in the end.
    let (half, kept) = (geometry.bytes / 2, geometry.bytes / slot * bytes);
    let wanted = |at: usize| if at < half { at } else { (kept - half + at % half).min(kept - 1) };
    let in_slots = |byte: usize| (byte / bytes * slot + byte % bytes) as u8;
    let squeeze = match geometry.groups() {
        1 => [Line(std::array::from_fn(|at| in_slots(wanted(at)))), Line::ZERO],
        // Each lane closes up its own cells, and whole words then go to their places.
        _ => {
            let per_lane = kept / 2;
            let word = |byte: usize| (byte / per_lane * LANE + byte % per_lane) / 4;
            [
                Line(std::array::from_fn(|at| in_slots((at % LANE).min(per_lane - 1)))),
                Line(std::array::from_fn(
                    |at| if at % 4 == 0 { word(wanted(at)) as u8 } else { 0 },
                )),
            ]
        }
    };
    Spread { spacing, slack, forward: into_slots(0), backward: into_slots(slack), squeeze }
}
