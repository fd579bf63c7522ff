//! Cutting a request into pieces wherever an index is not linear.

use std::ops::Range;

use super::request::{DIGIT, FROM, Flow, Loop, NUMBER, Picks, Point, Request, Slots, Stop, Tiled};
use crate::chain::LONG_LIST;
use crate::error::Error;
use crate::layout::Axis;

/// The most pieces that one request is cut into, which bounds the memory that they take.
pub(crate) const MAX_PIECES: usize = 256;
/// The most entries in the lists of picks of one request.
pub(super) const MAX_PICKS: usize = 32 << 10;
/// A tile can be cut into this many thin pieces without losing its use of whole lines.
const MAX_THIN_PIECES: usize = 32;
/// So many long rounds that are each a piece cost as much as one ragged piece, which cuts many tiles.
const ROUNDS_AS_RAGGED: usize = 8;

/// The pieces into which one request has been cut.
pub(crate) struct Pieces {
    pub list: Vec<Request>,
    /// The lists of all loops that have picks, here or in requests that came from here.
    pub picks: Vec<isize>,
    /// With more pieces than this, the request is [`Stop::Crowded`].
    pub limit: usize,
    /// For a sketch, the bytes that each round of a long loop must have to be a piece of its own.
    sketched_bytes: Option<usize>,
    /// Set when a sketch lets a few rounds of a loop stand for all of them.
    pub is_sample: bool,
    /// How many pieces were made because loops did not line up with an array's axes.
    pub ragged: usize,
}

impl Default for Pieces {
    fn default() -> Self {
        Self {
            list: Vec::new(),
            picks: Vec::new(),
            limit: MAX_PIECES,
            sketched_bytes: None,
            is_sample: false,
            ragged: 0,
        }
    }
}

impl Pieces {
    /// Pieces that only show how a request breaks up, in a time that does not follow its size. A
    /// long list is left unread, and is taken to pick any index.
    pub fn sketch(piece_bytes: usize) -> Self {
        Self { sketched_bytes: Some(piece_bytes), ..Self::default() }
    }

    /// Merges the loops of `request`, unless this is a sketch. Those of a tile could not merge.
    pub fn start_merged(&mut self, mut request: Request) {
        if self.sketched_bytes.is_none() {
            request.merge();
        }
        self.start(request);
    }

    pub fn start(&mut self, request: Request) {
        self.list.clear();
        self.list.push(request);
    }

    fn push(&mut self, piece: Request) -> Flow {
        self.list.push(piece);
        if self.list.len() > self.limit { Err(Stop::Crowded) } else { Ok(()) }
    }

    /// Applies a linear function to the slots.
    #[inline]
    pub fn rewrite(&mut self, linear: impl Fn(&mut Slots)) {
        self.list.iter_mut().for_each(|piece| piece.rewrite(&linear));
    }

    /// Rewrites the number as the sum of its digits, each times a step. `digits` come outermost
    /// first, and the sum is left in `FROM`.
    pub fn weigh_digits(&mut self, digits: &[Axis], base: isize) -> Flow {
        self.rewrite(|slots| slots[FROM] = 0);
        for (nth, &(size, step)) in digits.iter().enumerate().rev() {
            let slot = if nth == 0 { NUMBER } else { DIGIT };
            if nth > 0 {
                self.peel(size)?;
            }
            self.rewrite(|slots| slots[FROM] += std::mem::take(&mut slots[slot]) * step);
        }
        self.list.iter_mut().for_each(|piece| piece.start.slots[FROM] += base);
        Ok(())
    }

    /// Divides the number by `size`, and leaves the remainder as the digit.
    pub fn peel(&mut self, size: usize) -> Flow {
        if size == 1 {
            self.rewrite(|slots| slots[DIGIT] = 0);
            return Ok(());
        }
        self.rewrite(|slots| slots[DIGIT] = slots[NUMBER]);
        let before = self.list.len();
        self.reduce(size as isize)?;
        self.ragged += self.list.len() - before;
        Ok(())
    }

    /// Divides the digit by `size`. It becomes the remainder, and the number becomes the quotient.
    pub fn reduce(&mut self, size: isize) -> Flow {
        let mut are_linear = true;
        for piece in &mut self.list {
            let start = &mut piece.start.slots;
            (start[NUMBER], start[DIGIT]) =
                (start[DIGIT].div_euclid(size), start[DIGIT].rem_euclid(size));
            piece.loops.iter_mut().for_each(|along| reduce_step(along, size));
            let (low, high) = piece.span(DIGIT);
            are_linear &= low >= 0 && high < size;
        }
        if are_linear {
            return Ok(());
        }
        let mut nth = 0;
        while nth < self.list.len() {
            self.fold(nth, size)?;
            nth += 1;
        }
        self.cut(|digit| {
            let start = digit.div_euclid(size) * size;
            start..start.saturating_add(size)
        })?;
        for Request { start: Point { slots, .. }, .. } in &mut self.list {
            slots[NUMBER] += slots[DIGIT].div_euclid(size);
            slots[DIGIT] = slots[DIGIT].rem_euclid(size);
        }
        Ok(())
    }

    /// Turns each loop that takes the digit through several whole periods into a loop over one
    /// period inside a loop that leaves the digit alone. Cuts then serve all periods at once.
    fn fold(&mut self, piece: usize, size: isize) -> Flow {
        for nth in (0..self.list[piece].loops.len()).rev() {
            let along = self.list[piece].loops[nth];
            if along.steps[DIGIT] == 0 || along.picks.is_some() {
                continue;
            }
            let period = size as usize / gcd(size as usize, along.steps[DIGIT].unsigned_abs());
            if along.rounds() / period < 2 {
                continue;
            }
            if let Some(Tiled { id, .. }) = along.tiled {
                return Err(Stop::Fold { id, period });
            }
            if let Some(rest) = self.list[piece].fold(nth, period) {
                self.push(rest)?;
            }
            let steps = &mut self.list[piece].loops[nth + 1].steps;
            steps[NUMBER] += std::mem::take(&mut steps[DIGIT]) / size;
        }
        Ok(())
    }

    /// Cuts the pieces until the digit of each stays within one interval. `interval_of` gives the
    /// interval around a value.
    pub fn cut(&mut self, interval_of: impl Fn(isize) -> Range<isize>) -> Flow {
        let mut nth = 0;
        while let Some(piece) = self.list.get_mut(nth) {
            let (low, high) = piece.span(DIGIT);
            if low == high || high < interval_of(low).end {
                nth += 1;
                continue;
            }
            // The loop of the largest step is cut first. The others then span little, and few of
            // its rounds straddle a boundary.
            let widest = piece.loops_moving(DIGIT).max_by_key(|&at| {
                let along = &piece.loops[at];
                // One round of a loop with picks may go as far as all of them.
                let step =
                    if along.picks.is_some() { along.reach(DIGIT) } else { along.steps[DIGIT] };
                (step.abs(), along.picks.is_some(), along.rounds())
            });
            let widest = widest.expect("something moves the digit");
            let along = &piece.loops[widest];
            if let Some(picks) = along.picks {
                // Rising picks cross a boundary once, so a region need only be cut there.
                if along.tiled.is_some() && !along.has_unread_picks() {
                    let (step, reach) = (along.steps[DIGIT], along.reach(DIGIT));
                    let (low, high) = (low - reach.min(0), high - reach.max(0));
                    let picks = &self.picks[picks.start..][..along.rounds()];
                    let interval = interval_of(low + picks[0] * step);
                    let is_inside = |&&pick: &&isize| {
                        interval.start <= low + pick * step && high + pick * step < interval.end
                    };
                    let inside = picks.iter().take_while(is_inside).count();
                    along.check_cut(if inside < picks.len() { inside.max(1) } else { 1 })?;
                }
                self.unroll(nth, widest)?;
                continue;
            }
            let (step, reach) = (along.steps[DIGIT], along.reach(DIGIT));
            let (low, high) = (low - reach.min(0), high - reach.max(0));
            let interval = interval_of(low);
            let room = if step > 0 { interval.end - 1 - high } else { low - interval.start };
            let rounds = if high < interval.end { 1 + room / step.abs() } else { 1 };
            along.check_cut(rounds as usize)?;
            let rest = piece.split_off(widest, rounds as usize);
            self.push(rest)?;
        }
        Ok(())
    }

    /// Makes each round of a loop a piece of its own.
    pub fn unroll(&mut self, piece: usize, nth: usize) -> Flow {
        self.list[piece].loops[nth].check_cut(1)?;
        let along = &mut self.list[piece].loops[nth];
        if let Some(piece_bytes) = self.sketched_bytes
            && along.len > MAX_THIN_PIECES
        {
            if (along.to as usize) < piece_bytes {
                return Err(Stop::Crowded);
            }
            self.ragged += along.len / ROUNDS_AS_RAGGED;
            (along.len, self.is_sample) = (2, true);
        }
        if let Some(picks) = along.picks.filter(|_| along.has_unread_picks()) {
            // The two ends of the axis stand for whatever the list would pick.
            along.steps = along.steps.map(|step| step * picks.highest);
            (along.len, along.picks, self.is_sample) = (2, None, true);
        }
        let len = along.len;
        if self.list.len() + len > self.limit {
            return Err(Stop::Crowded);
        }
        for round in 1..len {
            let mut single = self.list[piece].clone();
            single.narrow(nth, round..round + 1, &self.picks);
            self.list.push(single);
        }
        self.list[piece].narrow(nth, 0..1, &self.picks);
        Ok(())
    }

    /// Whether this is a sketch, and does not read the list that `along` would need.
    pub fn skips_list_of(&self, along: &Loop) -> bool {
        let is_long = along.len > LONG_LIST || self.picks.len() + along.len > MAX_PICKS;
        self.sketched_bytes.is_some() && (is_long || along.has_unread_picks())
    }

    /// Has loop `nth`, which alone moves the digit, pick unknown digits below `size`.
    pub fn pick_any(&mut self, piece: usize, nth: usize, size: isize) {
        let Request { start, loops } = &mut self.list[piece];
        let picks = Some(Picks { start: Picks::UNREAD, highest: size - 1 });
        (start.slots[DIGIT], loops[nth].steps[DIGIT], loops[nth].picks) = (0, 1, picks);
    }

    /// Replaces the digit by any function of it, in a piece where loop `nth` alone moves the digit
    /// and moves no other slot. `map` rewrites a list of digits, and is told whether they rise one
    /// by one. It gives the lowest and the highest of them, or declines.
    pub fn pick(
        &mut self,
        piece: usize,
        nth: usize,
        map: impl FnOnce(&mut [isize], bool) -> Result<Option<(isize, isize)>, Error>,
    ) -> Flow<bool> {
        let Request { start, loops } = &mut self.list[piece];
        let (along, first) = (&mut loops[nth], self.picks.len());
        let rounds = along.rounds();
        if first + rounds > MAX_PICKS {
            along.check_cut((rounds / 2).min(MAX_PICKS / 2))?;
            return Err(Stop::Crowded);
        }
        let (origin, step) = (start.slots[DIGIT], along.steps[DIGIT]);
        match along.picks {
            Some(old) => {
                self.picks.extend_from_within(old.start..old.start + rounds);
                self.picks[first..].iter_mut().for_each(|at| *at = origin + *at * step);
            }
            None => self.picks.extend((0..rounds as isize).map(|nth| origin + nth * step)),
        }
        let digits = &mut self.picks[first..];
        let Some((low, high)) = map(digits, along.picks.is_none() && step == 1)? else {
            self.picks.truncate(first);
            return Ok(false);
        };
        let step = digits[1] - digits[0];
        if digits.windows(2).all(|pair| pair[1] - pair[0] == step) {
            (start.slots[DIGIT], along.steps[DIGIT], along.picks) = (digits[0], step, None);
            self.picks.truncate(first);
            return Ok(true);
        }
        if low > 0 {
            digits.iter_mut().for_each(|digit| *digit -= low);
        }
        let picks = Some(Picks { start: first, highest: high - low });
        (start.slots[DIGIT], along.steps[DIGIT], along.picks) = (low, 1, picks);
        Ok(true)
    }
}

/// Divides a loop's step of the digit by `size`. Of the positive remainder and the negative one, it
/// takes that which wraps round less often, and so needs fewer cuts.
#[inline]
fn reduce_step(along: &mut Loop, size: isize) {
    let step = along.steps[DIGIT];
    (along.steps[NUMBER], along.steps[DIGIT]) = (step / size, step % size);
    let rest = along.steps[DIGIT];
    if rest.abs() > size / 2 && along.reach(DIGIT).abs() >= size {
        along.steps[NUMBER] += rest.signum();
        along.steps[DIGIT] -= rest.signum() * size;
    }
}

pub(crate) fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
