//! A tiny program as a plain list of moves, since walking it would take longer than its steps.

use std::sync::Arc;

use super::steps::{Action, Bytes, Move, Origin, Program, Step, Work};
use crate::trace::{Conversion, FACTORS, FROM, Kind, Lists, Map, Node, PART, for_each_point};

const MAX_MOVES: usize = 64;
/// A row this long repays converting its ends apart, which a move does not.
pub(crate) const ALIGNED_ROW_ITEMS: usize = 2048;

/// The moves of a program in turn, if it is a few plain steps on one tile.
pub(super) fn unrolled(program: &Program, nodes: &[Node]) -> Option<Vec<Move>> {
    let points = |step: &Step| step.walk.loops.iter().map(|along| along.len).product::<usize>();
    let count = program.steps.iter().map(points).sum();
    let mut moves =
        (program.tiled.is_empty() && count <= MAX_MOVES).then(|| Vec::with_capacity(count))?;
    for Step { from, to, walk, action } in program.steps.iter().rev() {
        let mut points = Vec::new();
        for_each_point(walk.start, &walk.loops, Lists::of(&program.picks), &mut |&at| {
            points.push(at)
        });
        for (nth, point) in points.into_iter().enumerate() {
            let mut position = point.slots[FROM];
            let work = match action {
                Action::Copy(pass) => Work::Copy(pass.clone()),
                Action::Convert(row) if row.period.is_empty() && !row.streams => {
                    let Kind::Convert { conversion, .. } = &nodes[row.node].kind else {
                        return None;
                    };
                    let Conversion::Numbers { converter, .. } = &**conversion else { return None };
                    (row.items < ALIGNED_ROW_ITEMS && row.items <= converter.capacity())
                        .then_some(())?;
                    if *from == Origin::Scratch {
                        position =
                            walk.start.slots[FROM] + (nth * row.items * row.from_size) as isize;
                    }
                    let factors = FACTORS.map(|slot| point.slots[slot] as usize);
                    Work::Convert((**converter).clone(), row.items, converter.factors_at(factors))
                }
                _ => return None,
            };
            let from = match from {
                Origin::Scratch => (Bytes::Scratch, position),
                Origin::Source(node) | Origin::Constant(node) => match &nodes[*node].kind {
                    Kind::Source(source) => {
                        let (buffer, base) = source.starts[point.slots[PART] as usize];
                        (Bytes::Buffer(buffer), base + position)
                    }
                    Kind::Along { map: Map::Constant { value, .. }, .. } => {
                        (Bytes::Constant(Arc::clone(value)), position)
                    }
                    _ => unreachable!("no other node has bytes"),
                },
            };
            moves.push(Move { from, to: (*to, point.to), work });
        }
    }
    Some(moves)
}
