//! The lines of the sources that a tile reads.

use super::Compiler;
use crate::kernel::LINE;
use crate::plan::program::steps::{Read, Target, Walk};
use crate::trace::{FROM, Lists, Loop, NodeId, PART, Point, Request, for_each_point};

/// A piece that reads more lines than this in one tile is not fetched early.
const MAX_FETCHED_LINES: usize = 2048;
/// The most stretches, read side by side, that are left to the CPU's own prefetching.
const MAX_FOLLOWED_STRETCHES: usize = 4;

impl Compiler<'_> {
    /// Lists the lines that a piece reads in one tile, so that they can be fetched early.
    pub(super) fn note_read(&mut self, node: NodeId, piece: &Request) {
        let has_picks = || piece.loops.iter().any(|along| along.picks.is_some());
        if !(self.streams || self.fetches_picks && has_picks()) || self.program.tiled.is_empty() {
            return;
        }
        let (mut walk, mut bytes) = (self.walk(piece, Target::Scratch), self.nodes[node].item_size);
        let reach = |along: &Loop| Loop { tiled: None, ..*along }.reach(FROM);
        // Picks count as if they were spread evenly.
        let spacing = |along: &Loop| reach(along).unsigned_abs() / (along.len - 1);
        walk.loops.sort_unstable_by_key(spacing);
        walk.loops.retain(|along| {
            let gap = if along.picks.is_some() { LINE / 2 } else { bytes + LINE };
            let is_near = along.steps[PART] == 0 && spacing(along) <= gap;
            if is_near {
                bytes += reach(along).unsigned_abs();
                walk.start.slots[FROM] += reach(along).min(0);
            }
            !is_near
        });
        let stretches = walk.loops.iter().map(|along| along.len).product::<usize>();
        // Picks that may share lines would each be fetched, which takes longer than moving them.
        let shares_lines = |along: &Loop| {
            along.picks.is_some() && (1..LINE).contains(&along.steps[FROM].unsigned_abs())
        };
        if stretches.saturating_mul(bytes.div_ceil(LINE)) > MAX_FETCHED_LINES
            || walk.loops.iter().any(shares_lines)
        {
            return;
        }
        // A stretch that continues the last tile's starts in a line which that one has fetched.
        let (fastest, len) = (&walk.tiled[0], self.program.tiled[0].len);
        let (advance, last) = (fastest.steps[FROM] * len as isize, bytes as isize - 1);
        let continues = !fastest.is_listed() && (1..=bytes).contains(&advance.unsigned_abs());
        // Fetches are spread over the lines that are written. With few of those they come in bursts,
        // and the CPU's own prefetching does better if it can follow the stretches.
        let writes_little = stretches * bytes >= 2 * LINE * self.program.tile_lines;
        if continues && writes_little && stretches <= MAX_FOLLOWED_STRETCHES {
            return;
        }
        let first = if continues && advance > 0 { last % LINE as isize } else { 0 };
        let stretch = (first..=last).step_by(LINE).chain((!continues).then_some(last));
        let (listed, regular): (Vec<_>, Vec<_>) = walk.loops.into_iter().partition(Loop::is_listed);
        let mut lines = Vec::new();
        for_each_point(Point::default(), &regular, Lists::default(), &mut |at| {
            lines.extend(stretch.clone().map(|offset| at.slots[FROM] + offset));
        });
        self.program.reads.push(Read { node, walk: Walk { loops: listed, ..walk }, lines });
    }
}
