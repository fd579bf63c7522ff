//! Operations that change the index along one axis: pad, roll, take and repeat.

use std::ops::Range;
use std::sync::Arc;

use super::index_list::{BLOCK, IndexList};
use super::pieces::Pieces;
use super::request::{DIGIT, Flow, Loop, Request};
use crate::error::{Error, Result, fault};

/// From an index `i` of the result to one of the input, whose axis has the size `n`.
#[derive(Clone, PartialEq)]
pub(super) enum Map {
    /// `(i - shift) mod n`: a roll, or a border that wraps.
    Wrap { shift: isize },
    /// With `j = (i - shift) mod period`, it is `j` below `n`, and falls again from there.
    Mirror { shift: isize, period: isize },
    /// `i - shift`, clamped to the axis.
    Edge { shift: isize },
    /// `i - shift`, and the item `value` where that is outside the axis.
    Constant { shift: isize, value: Arc<Vec<u8>> },
    /// `indices[i]`.
    Take(IndexList),
    /// The index whose repeats include `i`.
    Repeat(Arc<Counts>),
    /// The place of `i` among the indices that a buffer holds.
    Held(Arc<Held>),
}

#[cold]
fn list_changed(operation: &'static str) -> Error {
    fault!(operation, Argument, "the indices or counts changed while they were in use")
}

#[cold]
pub(super) fn not_held() -> Error {
    fault!("chain", OutOfBounds, "the result needs items that no buffer holds")
}

impl Map {
    /// Maps the digit of each piece, which is its index along the axis. It ends within `0..size`,
    /// unless the piece lies in a constant border.
    pub fn apply(&self, pieces: &mut Pieces, size: isize) -> Flow {
        if matches!(self, Self::Take(_) | Self::Repeat(_)) {
            return self.apply_list(pieces, size);
        }
        // A loop with picks has each of them mapped. Cutting it instead would give a piece for each
        // round.
        if let [piece] = &pieces.list[..]
            && let Some(nth) =
                only_moving_loop(piece).filter(|&nth| piece.loops[nth].picks.is_some())
            && pieces.pick(0, nth, |digits| self.map_each(digits, size))?
        {
            return Ok(());
        }
        let shifted = |pieces: &mut Pieces, shift: isize| {
            pieces.list.iter_mut().for_each(|piece| piece.start.slots[DIGIT] -= shift);
        };
        let side_of = |digit: isize| match digit {
            ..0 => isize::MIN..0,
            _ if digit < size => 0..size,
            _ => size..isize::MAX,
        };
        match *self {
            Self::Wrap { shift } => {
                shifted(pieces, shift);
                pieces.reduce(size)?;
            }
            Self::Mirror { shift, period } => {
                shifted(pieces, shift);
                pieces.reduce(period)?;
                pieces.cut(side_of)?;
                for piece in pieces.list.iter_mut().filter(|piece| digit_of(piece) >= size) {
                    piece.rewrite(|slots| slots[DIGIT] = -slots[DIGIT]);
                    piece.start.slots[DIGIT] += mirror_sum(size, period);
                }
            }
            Self::Edge { shift } => {
                shifted(pieces, shift);
                pieces.cut(side_of)?;
                for piece in &mut pieces.list {
                    let (digit, nearest) = (digit_of(piece), digit_of(piece).clamp(0, size - 1));
                    if digit != nearest {
                        piece.rewrite(|slots| slots[DIGIT] = 0);
                        piece.start.slots[DIGIT] = nearest;
                    }
                }
            }
            Self::Constant { shift, .. } => {
                shifted(pieces, shift);
                pieces.cut(side_of)?;
            }
            Self::Held(ref held) => held.apply(pieces)?,
            Self::Take(_) | Self::Repeat(_) => unreachable!("lists were dealt with above"),
        }
        Ok(())
    }

    fn apply_list(&self, pieces: &mut Pieces, size: isize) -> Flow {
        let mut nth = 0;
        while let Some(piece) = pieces.list.get_mut(nth) {
            let shortest = piece.loops_moving(DIGIT).min_by_key(|&at| piece.loops[at].rounds());
            match (shortest, only_moving_loop(piece)) {
                (None, _) => drop(self.map_each(&mut piece.start.slots[DIGIT..=DIGIT], size)?),
                (_, Some(only)) => drop(pieces.pick(nth, only, |all| self.map_each(all, size))?),
                (Some(shortest), None) => {
                    pieces.unroll(nth, shortest)?;
                    continue;
                }
            }
            nth += 1;
        }
        Ok(())
    }

    /// Maps each index in place, and says whether all of them name an item of the input.
    fn map_each(&self, digits: &mut [isize], size: isize) -> Result<bool> {
        let mut each = |map: &dyn Fn(isize) -> isize| digits.iter_mut().for_each(|i| *i = map(*i));
        match *self {
            Self::Wrap { shift } => each(&|i| (i - shift).rem_euclid(size)),
            Self::Mirror { shift, period } => each(&|i| match (i - shift).rem_euclid(period) {
                rising if rising < size => rising,
                falling => mirror_sum(size, period) - falling,
            }),
            Self::Edge { shift } => each(&|i| (i - shift).clamp(0, size - 1)),
            Self::Constant { shift, .. } => each(&|i| i - shift),
            Self::Held(ref held) => each(&|i| held.place_of(i).unwrap_or(-1)),
            Self::Take(ref indices) => take(indices, digits, size),
            Self::Repeat(ref counts) => counts.locate(digits)?,
        }
        let are_inside = digits.iter().fold(true, |all, &digit| all & (0..size).contains(&digit));
        match self {
            Self::Take(_) if !are_inside => Err(list_changed("take")),
            _ => Ok(are_inside),
        }
    }
}

/// The sum of an index in a mirror's falling half and the index that it shows.
fn mirror_sum(size: isize, period: isize) -> isize {
    if period == 2 * size { period - 1 } else { period }
}

pub(super) fn digit_of(piece: &Request) -> isize {
    piece.start.slots[DIGIT]
}

/// The loop that moves the digit, if no other does and it moves no other slot.
fn only_moving_loop(piece: &Request) -> Option<usize> {
    let mut moving = piece.loops_moving(DIGIT);
    let (nth, None) = (moving.next()?, moving.next()) else { return None };
    let Loop { steps, .. } = piece.loops[nth];
    (steps.iter().filter(|&&step| step != 0).count() == 1).then_some(nth)
}

fn take(indices: &IndexList, digits: &mut [isize], size: isize) {
    let first = digits[0];
    if digits.iter().zip(first..).fold(true, |all, (&digit, next)| all & (digit == next)) {
        indices.read(first as usize, digits);
    } else {
        digits.chunks_mut(1).for_each(|digit| indices.read(digit[0] as usize, digit));
    }
    digits.iter_mut().for_each(|index| *index += if *index < 0 { size } else { 0 });
}

/// The counts of a repeat, with enough of their sums to start anywhere.
#[derive(PartialEq)]
pub(super) struct Counts {
    list: IndexList,
    /// How many counts lie between two stored sums. It is a whole number of blocks.
    section: usize,
    /// The sum before each section.
    sums: Vec<isize>,
}

impl Counts {
    pub fn new(list: &IndexList) -> Self {
        const MAX_SUMS: usize = 16 << 10;
        let section = list.len().div_ceil(MAX_SUMS).next_multiple_of(BLOCK);
        let (mut sums, mut sum) = (Vec::new(), 0_isize);
        let Ok(()) = list.try_for_blocks::<std::convert::Infallible>(|start, block| {
            sums.extend(start.is_multiple_of(section).then_some(sum));
            sum = block.iter().fold(sum, |sum, &count| sum.wrapping_add(count));
            Ok(())
        });
        Self { list: list.clone(), section, sums }
    }

    /// Replaces each index of the result by the index that it repeats.
    fn locate(&self, digits: &mut [isize]) -> Result<()> {
        // `ends[k]` is the index of the result after the last repeat of index `first + k`.
        let (mut ends, mut first, mut at) = ([0; BLOCK], 0, 0);
        let mut covered = 0..0;
        for digit in digits {
            if !covered.contains(digit) {
                let section = self.sums.partition_point(|sum| sum <= digit).max(1) - 1;
                let is_near = *digit >= covered.end && covered.end > self.sums[section];
                let (mut next, mut sum) = match is_near {
                    true => (first + BLOCK, covered.end),
                    false => (section * self.section, self.sums[section]),
                };
                while !covered.contains(digit) {
                    let len = self.list.len().saturating_sub(next).min(BLOCK);
                    if len == 0 {
                        return Err(list_changed("repeat"));
                    }
                    self.list.read(next, &mut ends[..len]);
                    covered.start = sum;
                    for end in &mut ends[..len] {
                        sum = sum.wrapping_add(*end);
                        *end = sum;
                    }
                    (covered.end, first, next, at) = (sum, next, next + BLOCK, 0);
                }
            }
            while at > 0 && ends[at - 1] > *digit {
                at -= 1;
            }
            // The block's last end is above the digit, so this stops within the block.
            while ends[at] <= *digit {
                at += 1;
            }
            *digit = (first + at) as isize;
        }
        Ok(())
    }
}

/// The indices of an axis that a buffer holds: every `step`-th of each range.
#[derive(PartialEq)]
pub(super) struct Held {
    /// Rising ranges that are not empty, each with the place of its first index in the buffer.
    ranges: Vec<(Range<isize>, isize)>,
    step: isize,
}

impl Held {
    pub fn new(ranges: &[Range<usize>], step: usize) -> Self {
        let mut held = 0;
        let place = |range: &Range<usize>| {
            let place = held;
            held += range.len().div_ceil(step) as isize;
            (range.start as isize..range.end as isize, place)
        };
        let ranges = ranges.iter().filter(|range| !range.is_empty()).map(place).collect();
        Self { ranges, step: step as isize }
    }

    fn range_of(&self, index: isize) -> Option<&(Range<isize>, isize)> {
        let nth = self.ranges.partition_point(|(range, _)| range.end <= index);
        self.ranges.get(nth).filter(|(range, _)| range.start <= index)
    }

    fn place_of(&self, index: isize) -> Option<isize> {
        let (range, place) = self.range_of(index)?;
        let offset = index - range.start;
        (offset % self.step == 0).then(|| place + offset / self.step)
    }

    fn apply(&self, pieces: &mut Pieces) -> Flow {
        let mut nth = 0;
        while let Some(piece) = pieces.list.get(nth) {
            // A loop may step unevenly, from range to range, and still meet only held indices.
            match piece.loops.iter().position(|along| along.steps[DIGIT] % self.step != 0) {
                Some(uneven) => pieces.unroll(nth, uneven)?,
                None => nth += 1,
            }
        }
        pieces.cut(|index| self.range_of(index).map_or(index..index + 1, |held| held.0.clone()))?;
        for piece in &mut pieces.list {
            let place = self.place_of(digit_of(piece)).ok_or_else(not_held)?;
            piece.rewrite(|slots| slots[DIGIT] /= self.step);
            piece.start.slots[DIGIT] = place;
        }
        Ok(())
    }
}
