//! Plans a fill: the innermost loops make a short cell, and the next one repeats it.

use std::array;

use super::candidate::{Built, Candidate, Request};
use super::nest::{lowest, stretches, tuples};
use super::tables::fill_offsets;
use crate::error::Result;
use crate::kernel::{Fill, LANE, Line, Method, Register, Side, Tables};

/// Cycles to load a cell and make its two vectors.
const START_COST: f32 = 5.0;
/// The same without an instruction that shuffles bytes.
const PORTABLE_START_COST: f32 = 50.0;

pub(super) struct FillCandidate {
    cost: f32,
    register: Register,
    /// The number of the loop that repeats the cell.
    depth: usize,
    span: usize,
}

pub(super) fn candidate(request: Request<'_>) -> Option<FillCandidate> {
    let (tile, machine) = (request.tile, request.machine);
    let fits = |&depth: &usize| tile.bytes_within(depth) <= LANE && !request.streams;
    let depths = (0..tile.contiguous_depth()).take_while(fits);
    let depth = depths.filter(|&depth| tile.loops[depth].source == 0).last()?;
    let (span, apart) = stretches(&tile.byte_loops()[..=depth], Side::Source, machine.max_gap);
    let bytes = tile.bytes_within(depth + 1);
    let register =
        *machine.register.and_narrower().iter().find(|it| it.geometry().bytes <= bytes)?;
    let geometry = register.geometry();
    let stores = bytes.div_ceil(geometry.bytes - geometry.bytes % tile.bytes_within(depth));
    let cycles = if geometry.shuffles { START_COST } else { PORTABLE_START_COST }
        + stores as f32 * (geometry.bytes as f32 / 32.0).max(1.0);
    let cost = request.cost(cycles, bytes / tile.unit);
    (span <= LANE && apart.is_empty()).then_some(FillCandidate { cost, register, depth, span })
}

impl Candidate for FillCandidate {
    fn cost(&self) -> f32 {
        self.cost
    }

    fn build(&self, request: Request<'_>, _: &mut Tables) -> Result<Built> {
        let Self { register, depth, span, .. } = *self;
        let cell = &request.tile.byte_loops()[..=depth];
        let (cell_bytes, start) = (tuples(cell), lowest(cell, Side::Source));
        let mut sources = [-start; LANE];
        fill_offsets(&mut sources[..cell_bytes], cell, Side::Source);
        let bytes = request.tile.bytes_within(depth + 1);
        let indices = |first: usize| {
            let mut cell = sources[..cell_bytes].iter().cycle().skip(first % cell_bytes);
            Line(array::from_fn(|_| Fill::place(span, *cell.next().unwrap_or(&0) as usize)))
        };
        let (first, last) = (indices(0), indices(bytes - register.geometry().bytes));
        Ok(Built {
            register,
            method: Method::Fill(Fill { cell_bytes, bytes, start, span, first, last }),
            repeats: request.loops_without(|nth| nth <= depth),
        })
    }
}
