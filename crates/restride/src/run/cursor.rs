//! Where a program reads and writes, from tile to tile.

use crate::plan::{Origin, Program, Target, Walk};
use crate::trace::{FROM, Kind, Lists, Loop, Map, Node, PART, Point};

/// The addresses of position 0 of the buffers of one run.
#[derive(Clone, Copy)]
pub(super) struct Buffers<'a> {
    pub sources: &'a [*const u8],
    pub destinations: &'a [*mut u8],
    /// As that of the plan's destinations.
    pub shift: u32,
}

impl Buffers<'_> {
    /// The address of a position in the destinations, or in the stages at `scratch`.
    #[inline]
    pub fn target(&self, target: Target, position: isize, scratch: *mut u8) -> *mut u8 {
        match target {
            Target::Scratch => scratch.wrapping_offset(position),
            Target::Destination => self.destination(position),
        }
    }

    /// The address of a position in the destinations.
    #[inline]
    pub fn destination(&self, position: isize) -> *mut u8 {
        let buffer = position as usize >> self.shift;
        self.destinations[buffer].wrapping_add(position as usize - (buffer << self.shift))
    }
}

// SAFETY: they are only addresses. Whoever runs a program on them vouches for the memory.
unsafe impl Send for Buffers<'_> {}
// SAFETY: sharing it only lets other threads read the same addresses.
unsafe impl Sync for Buffers<'_> {}

/// Counts through the tiles of a program.
pub(super) struct Tiles<'a> {
    /// The fastest first.
    loops: &'a [Loop],
    /// The first round that the present tile takes of each loop, by its id.
    pub firsts: &'a mut [usize],
    /// The same for the fastest loop alone.
    first: usize,
    /// The place of the slowest loop that moved to reach this tile. At first all of them have.
    pub moved: usize,
}

impl<'a> Tiles<'a> {
    /// `firsts` has an entry for each axis of a tile.
    #[inline]
    pub fn new(program: &'a Program, firsts: &'a mut [usize]) -> Self {
        if !program.tiled.is_empty() {
            firsts.fill(0);
        }
        Self { loops: &program.tiled, firsts, first: 0, moved: usize::MAX }
    }

    /// Goes to the next tile, and says whether there is one.
    #[inline]
    pub fn advance(&mut self) -> bool {
        let firsts = &mut *self.firsts;
        let moved = self.loops.iter().position(|along| {
            let (first, last) = (&mut firsts[id_of(along)], along.rounds() - along.len);
            *first = if *first < last { last.min(*first + along.len) } else { 0 };
            *first > 0
        });
        let Some(moved) = moved else { return false };
        (self.first, self.moved) = (firsts[id_of(&self.loops[0])], moved);
        true
    }
}

#[inline]
fn id_of(along: &Loop) -> usize {
    along.tiled.map_or(0, |tiled| tiled.id)
}

/// How far a walk has come. Each method is given that same walk, and `turn` is called first.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    /// Where the walk starts, leaving out the fastest tiled loop.
    corner: Point,
    /// The address that is read there.
    address: *const u8,
    /// What the fastest loop adds to the two addresses, if that alone gives the walk's one point.
    steps: Option<(isize, isize)>,
}

impl Cursor {
    /// Follows `tiles` after some loop other than the fastest has moved.
    #[inline]
    pub fn turn(&mut self, walk: &Walk, from: &Place<'_>, tiles: &Tiles<'_>, picks: &[isize]) {
        let slower = walk.tiled.iter().zip(tiles.loops).skip(1);
        self.corner = slower.fold(walk.start, |at, (by, along)| {
            at.after(by, tiles.firsts[id_of(along)], Lists::of(picks))
        });
        self.address = from.at(&self.corner);
        let fastest = walk.tiled.first().unwrap_or(&Loop::ONCE);
        let is_one_point = walk.loops.is_empty() && !fastest.is_listed();
        self.steps = is_one_point.then_some((fastest.steps[FROM], fastest.to));
    }

    /// The walk's first point in the present tile.
    #[inline]
    pub fn start(&self, walk: &Walk, tiles: &Tiles<'_>, picks: &[isize]) -> Point {
        let after = |fastest| self.corner.after(fastest, tiles.first, Lists::of(picks));
        walk.tiled.first().map_or(self.corner, after)
    }

    /// The address read and the offset written, if the walk is one point that is quick to find.
    #[inline]
    pub fn only_point(&self, tiles: &Tiles<'_>) -> Option<(*const u8, isize)> {
        let ((from, to), first) = (self.steps?, tiles.first as isize);
        Some((self.address.wrapping_offset(first * from), self.corner.to + first * to))
    }
}

/// The memory that an [`Origin`] means.
pub(super) enum Place<'a> {
    One(*const u8),
    Parts { starts: &'a [(usize, isize)], sources: &'a [*const u8] },
}

impl<'a> Place<'a> {
    #[inline]
    pub fn new(nodes: &'a [Node], buffers: Buffers<'a>, of: Origin, scratch: *const u8) -> Self {
        let (Origin::Source(node) | Origin::Constant(node)) = of else { return Self::One(scratch) };
        match &nodes[node].kind {
            Kind::Source(source) => match source.starts[..] {
                [(buffer, base)] => Self::One(buffers.sources[buffer].wrapping_offset(base)),
                _ => Self::Parts { starts: &source.starts, sources: buffers.sources },
            },
            Kind::Along { map: Map::Constant { value, .. }, .. } => Self::One(value.as_ptr()),
            _ => unreachable!("no other node has bytes"),
        }
    }

    #[inline]
    fn origin(&self, part: isize) -> *const u8 {
        match *self {
            Self::One(origin) => origin,
            Self::Parts { starts, sources } => {
                let (buffer, base) = starts[part as usize];
                sources[buffer].wrapping_offset(base)
            }
        }
    }

    #[inline]
    pub fn at(&self, point: &Point) -> *const u8 {
        self.origin(point.slots[PART]).wrapping_offset(point.slots[FROM])
    }

    /// Visits the address of each round of a loop.
    #[inline]
    pub fn for_each_round(
        &self,
        start: &Point,
        along: &Loop,
        lists: Lists<'_>,
        mut visit: impl FnMut(*const u8),
    ) {
        let picks = lists.picks_of(along);
        for nth in 0..along.len {
            let multiple = picks.map_or(nth as isize, |picks| picks[nth]);
            let slot = |slot: usize| start.slots[slot] + multiple * along.steps[slot];
            visit(self.origin(slot(PART)).wrapping_offset(slot(FROM)));
        }
    }
}
