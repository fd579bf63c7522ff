//! Plans a large transpose as bands: which loops make its rows and its columns, and how many of
//! each are taken at a time.

use std::ops::Range;

use super::machine::Machine;
use super::nest::{Loops, Nest, Numbers, by_rising_step, forwards, lowest, tuples};
use super::tables::fill_offsets;
use super::transpose::{Cell, spread};
use crate::kernel::{
    Bands, DIRECT_CELL, GROUP_ROWS, LANE, LINE, Loop, Register, Side, Turn, usual_height,
};
use crate::plan::family::Kernel;
use crate::plan::options::Options;

/// Tiles move longer cells as fast.
const MAX_CELL_BYTES: usize = LINE;
/// Tiles read shorter rows faster, since they take many at once.
const MIN_ROW_BYTES: usize = 3 * LINE;
/// Starting a matrix takes too long for a smaller one.
const MIN_MATRIX_BYTES: usize = 4 << 10;
/// If a smaller matrix is one block on each side, tiles go through both sides nearly in order.
/// They need few rows of larger cells, so those count as 4 bytes.
const MIN_BLOCK_BYTES: usize = 96 << 10;
/// Starting a row, or ending a column, takes as long as moving this many bytes. One that continues
/// its neighbour takes only the time of a line.
const ROW_COST: usize = 2 * LINE;
const COLUMN_COST: usize = 4 * LINE;
/// Tiles are faster if those costs add more than this share to the time.
const MAX_OVERHEAD: f32 = 0.7;
/// Columns of up to this length are taken whole, if they continue one another.
const DENSE_BYTES: usize = 8 * LINE;
/// A higher band would crowd its stages out of the first-level cache.
const MAX_HEIGHT: usize = 256;
/// A band, and the next that is being fetched, stay in the second-level cache. But memory is slow
/// for less than the first of these lengths of a row, and no faster beyond the second.
const BAND_BYTES: usize = 64 << 10;
const READ_BYTES: (usize, usize) = (1 << 10, 4 << 10);
/// Keeps the pages of a sweep's columns in the TLB, and their carries in the second-level cache.
const MAX_WIDTH: usize = 1024;
/// Fetching this many blocks of a few rows ahead hides the latency of memory.
const MIN_LEAD: usize = 16;
/// So many rows that lie a multiple of this distance apart crowd even the last-level cache.
const CROWD: (usize, isize) = (128, 64 << 10);
/// Columns that lie a multiple of this apart share a few sets of each cache.
const CROWDED_PITCH: isize = 2 << 10;

/// The bands of a transpose in which each item becomes `converted` bytes, if they suit it.
pub(crate) fn converting_bands(nest: &Nest, converted: usize, options: Options) -> Option<Bands> {
    bands(nest, Some(converted), Machine::new(nest, options, None))
}

/// The bands of `nest`, if it is a transpose that they suit. In a conversion, each of its units is
/// one item that becomes `converted` bytes, which its destination steps count.
pub(super) fn bands(nest: &Nest, converted: Option<usize>, machine: Machine) -> Option<Bands> {
    // Memory sets the pace, so a wider register would gain nothing.
    let is_two_lanes = |it: &&Register| it.geometry().bytes == 2 * LANE;
    let &register = machine.register.and_narrower().iter().find(is_two_lanes)?;
    let is_forced = machine.forced.is_some();
    if !machine.nearly_streams || machine.forced.is_some_and(|it| it.0 != Some(Kernel::Transpose)) {
        return None;
    }
    let (loops, by_source) = (&nest.loops[..], by_rising_step(&nest.loops, Side::Source));
    // A cell takes the loops that come first on both sides, such as flipped channels.
    let depth = (0..loops.len()).find(|&nth| by_source.get(nth) != Some(&nth))?;
    let (cell_bytes, is_replicated) = (nest.bytes_within(depth), by_source.len() < loops.len());
    if is_replicated || cell_bytes > MAX_CELL_BYTES || depth > 0 && converted.is_some() {
        return None;
    }
    let written_bytes = converted.unwrap_or(cell_bytes);
    let matrix = Matrix::new(nest, &by_source[depth..], converted.unwrap_or(nest.unit), machine)?;

    let mut starts = (lowest(&loops[..depth], Side::Source), 0);
    let along = forwards(matrix.along.iter().map(|&nth| loops[nth]), &mut starts).to_vec();
    let down = loops[matrix.down.clone()].to_vec();
    let is_outer = |nth: &&usize| !matrix.down.contains(nth) && !matrix.along.contains(nth);
    let outer = by_source[depth..].iter().filter(is_outer).map(|&nth| loops[nth]).collect();
    let (rows, columns, spacing) = (tuples(&down), tuples(&along), along[0].source as usize);

    let turn = turn(nest, depth, (columns, spacing), (register, machine.max_gap))?;
    // Spreading takes so many shuffles that tiles are faster, if they have wider registers.
    let spreads = matches!(turn, Turn::Squares { spread: Some(_), .. });
    if spreads && register != machine.register && converted.is_none() && !is_forced {
        return None;
    }
    let ((group, block), column_bytes) = (turn.group_and_block(), rows * written_bytes);
    let continuing = along.iter().position(|axis| axis.destination as usize == column_bytes);
    let is_dense = continuing == Some(0)
        && (group..=MAX_HEIGHT).contains(&rows)
        && column_bytes <= DENSE_BYTES;
    let is_one_block = continuing == Some(0) && down[0].source.unsigned_abs() == columns * spacing;
    let is_worthwhile = columns * spacing >= MIN_ROW_BYTES
        && rows * columns * cell_bytes.min(if is_one_block { DIRECT_CELL } else { LINE })
            >= if is_one_block { MIN_BLOCK_BYTES } else { MIN_MATRIX_BYTES }
        && (is_dense || matrix.overhead <= MAX_OVERHEAD);
    if columns < block || !is_dense && column_bytes < 2 * LINE || !is_worthwhile && !is_forced {
        return None;
    }

    // In the last-level cache, tiles are slow only for single bytes, and where their columns crowd it.
    let is_slow_in_tiles = cell_bytes == 1 || along[0].destination % CROWDED_PITCH == 0;
    if !machine.streams && (is_dense || !is_slow_in_tiles) {
        return None;
    }

    let is_one_buffer = |side| machine.channels.is_none_or(|(other, _)| other != side);
    let in_step = |loops: &[Loop], side| {
        is_one_buffer(side) && loops.iter().all(|axis| axis.step(side) % LINE as isize == 0)
    };
    let columns_in_step = !is_dense && in_step(&along, Side::Destination);
    let whole_lines = (LINE >> written_bytes.trailing_zeros().min(LINE.ilog2())).max(group);
    // A narrowing needs more rows for each line.
    let lines = lines_at_a_time(&along, columns_in_step).min(8 * written_bytes / cell_bytes).max(1);
    let usual = usual_height(lines, written_bytes);
    let height = if is_dense { rows } else { usual.min(MAX_HEIGHT).next_multiple_of(whole_lines) };
    let usual = (BAND_BYTES / height).clamp(READ_BYTES.0, READ_BYTES.1);
    let read = machine.forced.map_or(usual, |(_, tile_bytes)| tile_bytes / 4);
    // One more block leaves room to align the others.
    let width = (read / spacing).clamp(1, MAX_WIDTH.min(columns)).next_multiple_of(block) + block;

    let row_offsets = first_offsets(&down, Side::Source, height);
    let plain_slot = if let Turn::Squares { slot, spread: None } = turn { slot } else { 0 };
    let most_alike = |count: usize, apart: isize| {
        let set = |offset: &isize| offset.rem_euclid(apart) / LINE as isize;
        let few = &row_offsets[..count.min(row_offsets.len())];
        few.iter().filter(|offset| set(offset) == 0).count()
    };
    // Larger cells need so few rows that they lose less by being crowded than by being packed.
    let is_crowded = plain_slot <= 2 && most_alike(height, CROWD.1) >= CROWD.0;
    Some(Bands {
        register,
        turn,
        cell_bytes,
        written_bytes,
        starts,
        height,
        width,
        neighbour: continuing.map_or(0, |nth| tuples(&along[..nth])),
        is_dense,
        rows_in_step: in_step(&down, Side::Source),
        columns_in_step,
        lead: (height.div_ceil(GROUP_ROWS) * (width / block) * 3 / 4).max(MIN_LEAD),
        // It reads each line four times, so its rows must share the first-level cache's sets evenly.
        is_direct: plain_slot == DIRECT_CELL && converted.is_none() && most_alike(16, 4096) <= 4,
        is_packed: plain_slot > 0 && if is_forced { machine.prefetches } else { is_crowded },
        down,
        along,
        outer,
    })
}

/// The loops of a matrix, by their numbers.
struct Matrix {
    down: Range<usize>,
    along: Numbers,
    /// The share that the ends of its rows and columns add to the time.
    overhead: f32,
}

impl Matrix {
    /// The one with the least overhead. `by_source` are the loops outside the cell, by rising source
    /// step, and a unit is `written` bytes in the destination.
    fn new(nest: &Nest, by_source: &[usize], written: usize, machine: Machine) -> Option<Self> {
        let (loops, depth) = (&nest.loops[..], nest.loops.len() - by_source.len());
        let unbroken = |numbers: &mut dyn Iterator<Item = usize>, side, mut step: usize| {
            let is_split = machine.channels.is_some_and(|(other, _)| other == side);
            let continues = |axis: &&Loop| {
                let continues = axis.step(side).unsigned_abs() == step;
                step = step.saturating_mul(axis.len);
                continues && !(is_split && machine.is_across_buffers(axis))
            };
            numbers.map(|nth| &loops[nth]).take_while(continues).count()
        };
        let spacing = loops[by_source[0]].source.unsigned_abs();
        let along = unbroken(&mut by_source.iter().copied(), Side::Source, spacing);
        // Where both sides could go on along one loop, only one gets it.
        let ends = depth + 1..=unbroken(&mut (0..loops.len()), Side::Destination, written);
        let matrices = ends.filter_map(|end| {
            let along = by_source[..along].iter().copied().take_while(|&nth| nth >= end);
            let along = Numbers::from_iter(along);
            let row = along.iter().map(|&nth| loops[nth].len).product::<usize>() * spacing;
            let column = tuples(&loops[..end]) * written;
            let share = |bytes: usize, step: isize, cost: usize| {
                (if step.unsigned_abs() == bytes { LINE } else { cost }) as f32 / bytes as f32
            };
            let overhead = share(row, loops[depth].source, ROW_COST)
                + share(column, loops[*along.first()?].destination, COLUMN_COST);
            Some(Self { down: depth..end, along, overhead })
        });
        matrices.min_by(|one, other| one.overhead.total_cmp(&other.overhead))
    }
}

/// How to turn cells of the `depth` innermost loops, in rows of this many that lie `spacing` apart.
fn turn(
    nest: &Nest,
    depth: usize,
    (columns, spacing): (usize, usize),
    (register, max_gap): (Register, usize),
) -> Option<Turn> {
    let geometry = register.geometry();
    // In a row of two blocks, any square has room for a spread's slack on one side.
    let fits = |cell: &Cell| {
        cell.slot <= LANE
            && cell.fits_row(columns, geometry)
            && (cell.is_plain || columns * cell.slot >= 2 * LINE)
    };
    let Some(cell) = Cell::new(nest, depth, spacing, max_gap).filter(fits) else {
        let is_long_run = depth == 0 && spacing == nest.unit && nest.unit > LANE / 2;
        return is_long_run.then_some(Turn::Cells(2 * LINE / nest.unit));
    };
    let spread = (!cell.is_plain).then(|| spread(cell, &nest.byte_loops()[..=depth], geometry));
    Some(Turn::Squares { slot: cell.slot, spread })
}

/// How many lines a band should give each column.
///
/// Memory spreads its work by the 256 bytes of a page in which an address lies. Single lines are
/// fast only if neighbouring columns differ in that, and if they need no carry.
fn lines_at_a_time(along: &[Loop], are_in_step: bool) -> usize {
    let offsets = first_offsets(along, Side::Destination, 8);
    let places = offsets.iter().fold(0_u16, |seen, it| seen | 1 << ((it + 128) >> 8 & 15));
    let alignment = offsets.iter().fold(4096, |bits, it| bits | it).trailing_zeros();
    match (alignment, places.count_ones()) {
        _ if along[0].destination.unsigned_abs() <= 256 => 2,
        (10 | 11, _) => 4,
        (_, ..4) => 8,
        (6 | 7, _) if are_in_step => 1,
        _ => 2,
    }
}

/// The offsets of the first `count` index tuples of `loops`, or of all if they are fewer.
fn first_offsets(loops: &[Loop], side: Side, count: usize) -> Vec<isize> {
    let mut few = Loops::new();
    for axis in loops {
        few.push(Loop { len: axis.len.min(count.div_ceil(tuples(&few))), ..*axis });
    }
    let mut offsets = vec![0; tuples(&few)];
    fill_offsets(&mut offsets, &few, side);
    offsets.truncate(count);
    offsets
}
