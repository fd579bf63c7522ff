//! Some items of an array, as nested loops.
//!
//! A *request* says which items are wanted, and where each is to be written. Several numbers, its
//! *slots*, are linear in the loops' counters. One of them is the item's number in C order. An
//! operation rewrites that number into the number of an item of its input. It can do so only while
//! its formula stays linear, so the request is first cut into *pieces* on each of which it does.

use std::ops::Range;

use smallvec::SmallVec;

use crate::error::Error;
use crate::layout::Layout;

/// The item's number in C order. While digits are being divided off it, this holds the quotient.
pub(crate) const NUMBER: usize = 0;
/// The index along one axis, which has just been taken from the number.
pub(crate) const DIGIT: usize = 1;
/// The item's number in a node's input, while that is being summed. At a source, it is the position
/// of the byte to read.
pub(crate) const FROM: usize = 2;
/// Which of several alike sources to read.
pub(crate) const PART: usize = 3;
/// Which value of the scale applies, and which of the bias.
pub(crate) const FACTORS: [usize; 2] = [4, 5];

pub(crate) type Slots = [isize; 6];

/// Why a request was given up.
#[derive(Debug)]
pub(crate) enum Stop {
    /// It has too many pieces or picks, and should be split into smaller requests.
    Crowded,
    /// Only the first `rounds` of a [`Tiled`] loop have the same pieces, so the region must be
    /// split there.
    Cut {
        id: usize,
        rounds: usize,
    },
    /// A [`Tiled`] loop should be two: one over a `period` of its rounds, and one over the periods.
    Fold {
        id: usize,
        period: usize,
    },
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(crate) type Flow<T = ()> = Result<T, Stop>;

/// Round `k` of a loop adds `k * to` to the place written, and `k * steps` to the slots. A loop
/// with *picks* takes the multiple of `steps` from a list instead.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Loop {
    pub len: usize,
    pub to: isize,
    pub steps: Slots,
    pub picks: Option<Picks>,
    pub tiled: Option<Tiled>,
}

/// Marks a loop that goes on from tile to tile. Its `len` is then what one tile takes of it, and
/// may be 1. All tiles are to have the same pieces, so nothing may cut it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tiled {
    /// Its place among the loops of the request that was tiled.
    pub id: usize,
    /// The length of the whole loop, over all tiles.
    pub rounds: usize,
}

/// Where loops find their picks.
#[derive(Clone, Copy, Default)]
pub(crate) struct Lists<'a> {
    pub picks: &'a [isize],
    /// The first round that the present tile takes of each tiled loop, by its id.
    pub firsts: &'a [usize],
}

impl<'a> Lists<'a> {
    /// For requests that are not tiled.
    pub fn of(picks: &'a [isize]) -> Self {
        Self { picks, firsts: &[] }
    }

    /// The picks of a loop within the present tile, if it has any.
    #[inline]
    pub fn picks_of(self, along: &Loop) -> Option<&'a [isize]> {
        let start = along.picks?.start + along.tiled.map_or(0, |tiled| self.firsts[tiled.id]);
        Some(&self.picks[start..start + along.len])
    }
}

/// A list in [`Lists::picks`], whose entries are from 0 to `highest`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Picks {
    pub start: usize,
    pub highest: isize,
}

impl Picks {
    /// The `start` of a list that a [sketch](super::pieces::Pieces::sketch) has not read.
    pub const UNREAD: usize = usize::MAX;
}

impl Loop {
    pub const ONCE: Self = Self { len: 1, to: 0, steps: [0; 6], picks: None, tiled: None };

    pub fn new(len: usize, slot: usize, step: isize, to: isize) -> Self {
        let mut steps = [0; 6];
        steps[slot] = step;
        Self { len, to, steps, ..Self::ONCE }
    }

    /// Its rounds over all tiles.
    pub fn rounds(&self) -> usize {
        self.tiled.map_or(self.len, |tiled| tiled.rounds)
    }

    /// Fails if the loop is tiled, and so cannot be cut after `rounds`.
    pub fn check_cut(&self, rounds: usize) -> Flow {
        self.tiled.map_or(Ok(()), |Tiled { id, .. }| Err(Stop::Cut { id, rounds }))
    }

    /// How far the loop can move a slot.
    pub fn reach(&self, slot: usize) -> isize {
        self.steps[slot] * self.picks.map_or(self.rounds() as isize - 1, |picks| picks.highest)
    }

    pub fn has_unread_picks(&self) -> bool {
        self.picks.is_some_and(|picks| picks.start == Picks::UNREAD)
    }

    pub fn moves_factors(&self) -> bool {
        FACTORS.iter().any(|&slot| self.steps[slot] != 0)
    }

    /// Whether its source addresses come from a list, of picks or of buffers.
    #[inline]
    pub fn is_listed(&self) -> bool {
        self.picks.is_some() || self.steps[PART] != 0
    }

    fn is_continued_by(&self, outer: &Self) -> bool {
        let len = self.len as isize;
        [self, outer].iter().all(|along| along.picks.is_none() && along.tiled.is_none())
            && self.to.wrapping_mul(len) == outer.to
            && self.steps.map(|step| step.wrapping_mul(len)) == outer.steps
    }
}

/// The value of each slot for one item, and the byte at which it is written.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Point {
    pub slots: Slots,
    pub to: isize,
}

impl Point {
    /// The point that round `nth` of a loop reaches from here.
    #[inline]
    pub fn after(mut self, along: &Loop, nth: usize, lists: Lists<'_>) -> Self {
        let multiple = lists.picks_of(along).map_or(nth as isize, |picks| picks[nth]);
        self.slots.iter_mut().zip(along.steps).for_each(|(slot, step)| *slot += multiple * step);
        self.to += nth as isize * along.to;
        self
    }
}

pub(crate) type Loops = SmallVec<[Loop; 5]>;

/// A box of one or more items, and where each is to be written.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Request {
    pub start: Point,
    /// Each has two [`rounds`](Loop::rounds) or more. They come by rising `to`, which is never negative.
    pub loops: Loops,
}

impl Clone for Request {
    fn clone(&self) -> Self {
        Self { start: self.start, loops: Loops::from_slice(&self.loops) }
    }
}

impl Request {
    /// The items with the C-order `numbers`, each to be written at the same index of `to`.
    pub fn new(numbers: &Layout, to: &Layout) -> Self {
        let mut request = Self::default();
        (request.start.slots[NUMBER], request.start.to) =
            (numbers.base() as isize, to.base() as isize);
        let axes = numbers.axes().zip(to.steps()).rev().filter(|((len, _), _)| *len > 1);
        for ((len, step), &to) in axes {
            let mut along = Loop::new(len, NUMBER, step, to);
            if to < 0 {
                request.start = request.start.after(&along, len - 1, Lists::default());
                along = Loop::new(len, NUMBER, -step, -to);
            }
            request.loops.push(along);
        }
        request.loops.sort_by_key(|along| along.to);
        request
    }

    /// The items of one tile.
    pub fn item_count(&self) -> usize {
        self.loops.iter().map(|along| along.len).product()
    }

    /// Makes the request write densely from `start`, in the same order.
    pub fn write_densely(&mut self, start: usize, item_size: usize) {
        self.start.to = start as isize;
        let mut to = item_size as isize;
        for along in &mut self.loops {
            along.to = to;
            to *= along.len as isize;
        }
    }

    /// Applies a linear function to the slots.
    #[inline]
    pub fn rewrite(&mut self, linear: impl Fn(&mut Slots)) {
        linear(&mut self.start.slots);
        self.loops.iter_mut().for_each(|along| linear(&mut along.steps));
    }

    /// Joins each loop that continues the one inside it.
    pub fn merge(&mut self) {
        self.loops.dedup_by(|outer, inner| {
            let continues = inner.is_continued_by(outer);
            inner.len *= if continues { outer.len } else { 1 };
            continues
        });
    }

    /// The lowest and the highest value of a slot.
    pub fn span(&self, slot: usize) -> (isize, isize) {
        let start = self.start.slots[slot];
        let reaches = self.loops.iter().map(|along| along.reach(slot));
        reaches.fold((start, start), |(low, high), by| (low + by.min(0), high + by.max(0)))
    }

    /// The numbers of the loops that move a slot.
    pub fn loops_moving(&self, slot: usize) -> impl Iterator<Item = usize> {
        (0..self.loops.len()).filter(move |&nth| self.loops[nth].steps[slot] != 0)
    }

    /// Keeps only these rounds of loop `nth`. Of a loop with picks, only a single round can be
    /// kept.
    pub fn narrow(&mut self, nth: usize, rounds: Range<usize>, picks: &[isize]) {
        self.start = self.start.after(&self.loops[nth], rounds.start, Lists::of(picks));
        match rounds.len() {
            1 => drop(self.loops.remove(nth)),
            len => self.loops[nth].len = len,
        }
    }

    /// Keeps the first `rounds` of loop `nth`, which has no picks, and returns the others.
    pub fn split_off(&mut self, nth: usize, rounds: usize) -> Self {
        let mut rest = self.clone();
        rest.narrow(nth, rounds..self.loops[nth].len, &[]);
        self.narrow(nth, 0..rounds, &[]);
        rest
    }

    /// Turns loop `nth`, which has no picks, into a loop over `period` rounds inside one over two
    /// periods or more. Returns the rounds that are left over.
    pub fn fold(&mut self, nth: usize, period: usize) -> Option<Self> {
        let along = self.loops[nth];
        let periods = along.len / period;
        let rest = (periods * period < along.len).then(|| self.split_off(nth, periods * period));
        let (steps, to) =
            (along.steps.map(|step| step * period as isize), along.to * period as isize);
        self.loops[nth].len = period;
        self.loops.insert(nth + 1, Loop { len: periods, to, steps, ..Loop::ONCE });
        rest
    }
}

/// Visits each point of `loops`, which come innermost first.
#[inline]
pub(crate) fn for_each_point(
    start: Point,
    loops: &[Loop],
    lists: Lists<'_>,
    visit: &mut impl FnMut(&Point),
) {
    let Some((inner, outer)) = loops.split_first() else { return visit(&start) };
    if outer.is_empty() {
        return (0..inner.len).for_each(|nth| visit(&start.after(inner, nth, lists)));
    }
    // There is room for the loops of any tile, so that a run does not allocate.
    let mut rounds = SmallVec::<[usize; 64]>::new();
    rounds.resize(outer.len(), 0);
    loop {
        let at = outer.iter().zip(&rounds).fold(start, |at, (by, &nth)| at.after(by, nth, lists));
        (0..inner.len).for_each(|nth| visit(&at.after(inner, nth, lists)));
        let wraps = |(round, along): (&mut usize, &Loop)| {
            *round = if *round + 1 < along.len { *round + 1 } else { 0 };
            *round == 0
        };
        if rounds.iter_mut().zip(outer).all(wraps) {
            return;
        }
    }
}

/// Requests that are waiting, each of which is halved until it is no longer [`Stop::Crowded`].
#[derive(Default)]
pub(crate) struct Halves(pub Vec<Request>);

impl Halves {
    /// What `attempt` makes of the next request, if there is one. The requests have no picks, and are not tiled.
    pub fn next<T>(
        &mut self,
        mut attempt: impl FnMut(&Request) -> Flow<T>,
    ) -> Result<Option<T>, Error> {
        let Some(mut request) = self.0.pop() else { return Ok(None) };
        loop {
            match attempt(&request) {
                Ok(made) => return Ok(Some(made)),
                Err(Stop::Failed(error)) => return Err(error),
                Err(_) => {
                    let longest =
                        (0..request.loops.len()).max_by_key(|&nth| request.loops[nth].len);
                    let nth = longest.expect("a single item is never crowded");
                    self.0.push(request.split_off(nth, request.loops[nth].len / 2));
                }
            }
        }
    }
}
