//! The proof that a program stays within its buffers, on which the executor's safety rests.
//!
//! Every address is linear in the rounds of some loops, or in picks whose range is known. So the
//! lowest and the highest address of a step are found without visiting its tiles.

use super::steps::{Action, Origin, Program, Step, Target};
use crate::error::Result;
use crate::kernel::{LINE, Side};
use crate::plan::bounds::{Destinations, Span};
use crate::plan::copy::{ChannelPass, Nest};
use crate::trace::{Conversion, FACTORS, FROM, Kind, Loop, Map, Node, PART};

/// The bytes that an action touches on one side, from a point of its walk.
#[derive(Clone, Copy)]
struct Footprint {
    start: isize,
    len: usize,
}

impl Footprint {
    fn unit(len: usize) -> Self {
        Self { start: 0, len }
    }

    fn of(nest: &Nest, side: Side) -> Self {
        let span = nest.span(side);
        Self { start: span.start, len: span.len() }
    }

    /// Of one channel, on the side that has them, and of the whole on the other.
    fn of_channels(pass: &ChannelPass, side: Side) -> Self {
        match side == pass.side {
            true => Self { start: pass.lowest, len: pass.channel_bytes },
            false => Self::of(&pass.pass.nest, side),
        }
    }
}

/// Checks each step's reads against the items of a source node, a constant or the stages, and its
/// writes against the destinations or the stages. The nodes' items lie within their buffers.
pub(super) fn check_program(
    program: &Program,
    nodes: &[Node],
    destinations: &Destinations,
) -> Result<()> {
    program.steps.iter().try_for_each(|step| check_step(program, step, nodes, destinations))
}

fn check_step(
    program: &Program,
    step: &Step,
    nodes: &[Node],
    destinations: &Destinations,
) -> Result<()> {
    let Step { from, to, walk, action } = step;
    let sides = [Side::Source, Side::Destination];
    // The action's own loops move the source, the destination, or both.
    let only_read = |along: &Loop| Loop { to: 0, ..*along };
    let only_written = |along: &Loop| Loop { len: along.len, to: along.to, ..Loop::ONCE };
    let ([read, written], own) = match action {
        Action::Copy(pass) => (sides.map(|side| Footprint::of(&pass.nest, side)), [Loop::ONCE; 2]),
        Action::Interleave { along, pass } => {
            (sides.map(|side| Footprint::of_channels(pass, side)), [only_read(along), Loop::ONCE])
        }
        Action::Split { along, pass } => (
            sides.map(|side| Footprint::of_channels(pass, side)),
            [only_written(along), Loop::ONCE],
        ),
        Action::Gather { along, across, unit } => ([Footprint::unit(*unit); 2], [*along, *across]),
        Action::Border(border) => (
            [border.read, border.written].map(|it| Footprint::unit(it * border.pixels)),
            [Loop::ONCE; 2],
        ),
        Action::Convert(row) => {
            let staged_rows =
                walk.loops.iter().filter(|_| *from == Origin::Scratch).map(|it| it.len);
            let read = staged_rows.product::<usize>() * row.items * row.from_size;
            ([read, row.items * row.to_size].map(Footprint::unit), [Loop::ONCE; 2])
        }
        Action::ConvertBands { nest, bands, .. } => {
            let written = Nest { unit: bands.written_bytes, ..nest.clone() };
            let footprints = [Footprint::of(nest, sides[0]), Footprint::of(&written, sides[1])];
            (footprints, [Loop::ONCE; 2])
        }
        Action::Stream { rows, bytes } => {
            let (low, high) =
                rows.iter().fold((0, 0), |(low, high), &at| (at.min(low), at.max(high)));
            let written = Footprint { start: low, len: (high - low) as usize + bytes };
            ([Footprint::unit(rows.len() * bytes), written], [Loop::ONCE; 2])
        }
        Action::StreamRow(bytes) => ([Footprint::unit(*bytes); 2], [Loop::ONCE; 2]),
    };

    // Each loop with its last round. The last tile of a loop starts a whole tile before its end.
    let over_tiles =
        walk.tiled.iter().zip(&program.tiled).map(|(along, tile)| (along, along.len - tile.len));
    let loops = over_tiles.chain(walk.loops.iter().chain(&own).map(|along| (along, along.len - 1)));
    let reach = |span: Span, slot: usize, (along, last): (&Loop, usize)| {
        span.along(along.picks.map_or(last, |picks| picks.highest as usize), along.steps[slot])
    };
    let span_of = |slot: usize, Footprint { start, len }| {
        let first = Span::new(walk.start.slots[slot], len).moved(start);
        loops.clone().fold(first, |span, along| reach(span, slot, along))
    };
    // A stage has a spare line at each end of the scratch memory, which streaming may load.
    let stages = LINE as isize..program.scratch_bytes as isize - LINE as isize;

    match *from {
        Origin::Scratch => span_of(FROM, read).check(stages.clone(), "the stages")?,
        Origin::Source(node) | Origin::Constant(node) => match &nodes[node].kind {
            Kind::Source(source) => {
                span_of(FROM, read).check(source.span(nodes[node].item_size), "a source")?;
                span_of(PART, Footprint::unit(1))
                    .check(0..source.starts.len() as isize, "a join")?;
            }
            Kind::Along { map: Map::Constant { value, .. }, .. } => {
                span_of(FROM, read).check(0..value.len() as isize, "a constant")?
            }
            _ => unreachable!("no other node has bytes"),
        },
    }
    let converts = match action {
        Action::Convert(row) => Some((row.node, &row.period[..])),
        Action::ConvertBands { node, .. } => Some((*node, &[][..])),
        _ => None,
    };
    if let Some((node, period)) = converts
        && let Kind::Convert { conversion, .. } = &nodes[node].kind
        && let Conversion::Numbers { converter, .. } = &**conversion
        && converter.factor_size > 0
    {
        for (slot, values) in FACTORS.into_iter().zip(&converter.factors) {
            let period = period.iter().map(|along| (along, along.len - 1));
            let span =
                period.fold(span_of(slot, Footprint::unit(1)), |span, it| reach(span, slot, it));
            span.check(0..(values.len() / converter.factor_size) as isize, "the factors")?;
        }
    }
    let (start, steps) =
        (walk.start.to + written.start, loops.clone().map(|(along, last)| (last, along.to)));
    match to {
        Target::Destination => destinations.check(start, steps, written.len),
        Target::Scratch => steps
            .fold(Span::new(start, written.len), |span, (last, step)| span.along(last, step))
            .check(stages, "the stages"),
    }
}
