//! Operations that change the index along one axis: pad, roll, take and repeat.

use std::ops::Range;
use std::sync::Arc;

use super::pieces::Pieces;
use super::request::{DIGIT, Flow, Loop, Request, Stop};
use crate::chain::{BLOCK, IndexList, Sums};
use crate::error::{Error, Result, fault};

/// From an index `i` of the result to one of the input, whose axis has the size `n`.
#[derive(Clone, PartialEq)]
pub(crate) enum Map {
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
    Repeat(IndexList),
    /// The place of `i` among the indices that a buffer holds.
    Held(Arc<Held>),
}

#[cold]
pub(crate) fn list_changed(operation: &'static str) -> Error {
    fault!(operation, Argument, "the indices or counts changed while they were in use")
}

#[cold]
pub(crate) fn not_held() -> Error {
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
            && self.pick(pieces, 0, nth, size)?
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
                (None, _) => {
                    _ = self.map_each(&mut piece.start.slots[DIGIT..=DIGIT], false, size)?
                }
                (_, Some(only)) => drop(self.pick(pieces, nth, only, size)?),
                (Some(shortest), None) => {
                    pieces.unroll(nth, shortest)?;
                    continue;
                }
            }
            nth += 1;
        }
        Ok(())
    }

    /// Maps the digit of a piece in which loop `nth` alone moves it, round by round. It declines
    /// unless every round names an item of the input.
    fn pick(&self, pieces: &mut Pieces, piece: usize, nth: usize, size: isize) -> Flow<bool> {
        let along = pieces.list[piece].loops[nth];
        if !pieces.skips_list_of(&along) {
            return pieces.pick(piece, nth, |digits, is_run| self.map_each(digits, is_run, size));
        }
        match self {
            Self::Constant { .. } => return Ok(false),
            // Each index that is out of order costs a search through the counts.
            Self::Repeat(_) if along.picks.is_some() => return Err(Stop::Crowded),
            _ => pieces.pick_any(piece, nth, size),
        }
        Ok(true)
    }

    /// Maps each index in place. `is_run` says that each is one more than the one before. It gives
    /// the lowest and the highest result, if all of them name an item of the input.
    fn map_each(
        &self,
        digits: &mut [isize],
        is_run: bool,
        size: isize,
    ) -> Result<Option<(isize, isize)>> {
        fn each(digits: &mut [isize], map: impl Fn(isize) -> isize) {
            digits.iter_mut().for_each(|index| *index = map(*index));
        }
        match *self {
            Self::Wrap { shift } => each(digits, |i| wrapped(i - shift, size)),
            Self::Mirror { shift, period } => each(digits, |i| {
                let turn = wrapped(i - shift, period);
                turn.min(mirror_sum(size, period) - turn)
            }),
            Self::Edge { shift } => each(digits, |i| (i - shift).clamp(0, size - 1)),
            Self::Constant { shift, .. } => each(digits, |i| i - shift),
            Self::Held(ref held) => each(digits, |i| held.place_of(i).unwrap_or(-1)),
            Self::Take(ref indices) if is_run => indices.read(digits[0] as usize, digits),
            Self::Take(ref indices) => indices.look_up(digits),
            Self::Repeat(ref counts) if is_run => locate_run(counts, digits)?,
            Self::Repeat(ref counts) => locate(counts, digits)?,
        }
        if are_spread_within(digits, size) {
            return Ok(Some((0, size - 1)));
        }
        let (mut low, mut high) = bounds(digits);
        if low < 0 && matches!(self, Self::Take(_)) {
            each(digits, |index| index + if index < 0 { size } else { 0 });
            (low, high) = bounds(digits);
        }
        match self {
            _ if low >= 0 && high < size => Ok(Some((low, high))),
            Self::Take(_) => Err(list_changed("take")),
            Self::Repeat(_) => Err(list_changed("repeat")),
            _ => Ok(None),
        }
    }
}

/// `index mod size`. It divides only for an index that is more than a period away.
#[inline]
fn wrapped(index: isize, size: isize) -> isize {
    let near = index + (size & index >> (isize::BITS - 1)) - if index >= size { size } else { 0 };
    if (0..size).contains(&near) { near } else { index.rem_euclid(size) }
}

/// Whether many indices all lie within an axis, and are scattered over most of it. Their exact
/// bounds would then tell no more, and take several times as long to find.
fn are_spread_within(indices: &[isize], size: isize) -> bool {
    const SAMPLE: usize = 16;
    let signs = |signs: isize, &index: &isize| signs | index | (size - 1).wrapping_sub(index);
    indices.len() > BLOCK && {
        let (low, high) = bounds(&indices[..SAMPLE]);
        high.abs_diff(low) > size as usize / 2 && indices.iter().fold(0, signs) >= 0
    }
}

/// The lowest and the highest value. Two pairs are kept, so that comparisons need not wait for
/// each other.
fn bounds(values: &[isize]) -> (isize, isize) {
    let (pairs, first) = (values.as_rchunks::<2>().1, [values[0]; 2]);
    let widen = |(low, high): ([isize; 2], [isize; 2]), &[a, b]: &[isize; 2]| {
        ([low[0].min(a), low[1].min(b)], [high[0].max(a), high[1].max(b)])
    };
    let (low, high) = pairs.iter().fold((first, first), widen);
    (low[0].min(low[1]), high[0].max(high[1]))
}

/// The sum of an index in a mirror's falling half and the index that it shows.
fn mirror_sum(size: isize, period: isize) -> isize {
    if period == 2 * size { period - 1 } else { period }
}

pub(crate) fn digit_of(piece: &Request) -> isize {
    piece.start.slots[DIGIT]
}

/// The loop that moves the digit, if no other does and it moves no other slot.
fn only_moving_loop(piece: &Request) -> Option<usize> {
    let mut moving = piece.loops_moving(DIGIT);
    let (nth, None) = (moving.next()?, moving.next()) else { return None };
    let Loop { steps, .. } = piece.loops[nth];
    (steps.iter().filter(|&&step| step != 0).count() == 1).then_some(nth)
}

/// The number of the section of `counts` in which an index of the result lies.
fn section_of(sums: &Sums, index: isize) -> usize {
    sums.before.partition_point(|&sum| sum <= index as usize).max(1) - 1
}

/// [`locate`] for a run of indices, with no branch that depends on a count. It marks where each
/// index's repeats end, and then counts the marks up to each place.
fn locate_run(counts: &IndexList, digits: &mut [isize]) -> Result<()> {
    let (sums, first) = (counts.sums(), digits[0]);
    let section = section_of(sums, first);
    let mut end = sums.before[section] as isize - first;
    digits.fill(0);
    digits[0] = (section * sums.section) as isize;
    let ran_out = counts.try_for_blocks(section * sums.section, |_, block| {
        block.iter().try_for_each(|&count| {
            end = end.wrapping_add(count);
            digits.get_mut(end.max(0) as usize).map(|marks| *marks += 1).ok_or(())
        })
    });
    let mut index = 0;
    for digit in digits {
        index += *digit;
        *digit = index;
    }
    if ran_out.is_ok() { Err(list_changed("repeat")) } else { Ok(()) }
}

/// Replaces each index of a repeat's result by the index that it repeats.
fn locate(counts: &IndexList, digits: &mut [isize]) -> Result<()> {
    // `ends[k]` is the index of the result after the last repeat of index `first + k`.
    let (mut ends, mut first, mut at) = ([0; BLOCK], 0, 0);
    let (sums, mut covered) = (counts.sums(), 0..0);
    for digit in digits {
        if !covered.contains(digit) {
            let section = section_of(sums, *digit);
            let before = sums.before[section] as isize;
            let (mut next, mut sum) = match *digit >= covered.end && covered.end > before {
                true => (first + BLOCK, covered.end),
                false => (section * sums.section, before),
            };
            while !covered.contains(digit) {
                let len = counts.len().saturating_sub(next).min(BLOCK);
                if len == 0 {
                    return Err(list_changed("repeat"));
                }
                counts.read(next, &mut ends[..len]);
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

/// The indices of an axis that a buffer holds: every `step`-th of each range.
#[derive(PartialEq)]
pub(crate) struct Held {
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
