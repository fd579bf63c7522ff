//! A thin constant border around each pixel of a row, such as an alpha channel.
//!
//! One shuffle spreads the pixels of a lane, and the constant fills the bytes that it leaves open.

use std::array;

use super::address::Address;
use super::cache::{Line, prefetch};
use super::register::{LANE, Register};
use super::vector::{Vector, Vectorised, dispatch};

/// With this much source, a load has room on one side of any pixel.
const MIN_READ_BYTES: usize = 4 * LANE;

/// While it streams, it fetches its source from this far ahead.
const AHEAD_BYTES: usize = 4 << 10;

/// How to widen a row of dense pixels.
pub(crate) struct Border {
    register: Register,
    pub pixels: usize,
    /// Whether it streams a row that is whole, aligned lanes. A fence must then follow.
    pub streams: bool,
    /// The bytes of a pixel, without its border and with it.
    pub read: usize,
    pub written: usize,
    /// The shuffle indices for a lane that starts with its pixels, and for one that ends with them.
    forward: Line,
    backward: Line,
    /// The constant's bytes, and the indices that pick them.
    constant: Line,
    picks: Line,
}

impl Border {
    /// `sources` says which byte of a pixel goes to each of its bytes in the result. The others get
    /// `constant` over and over. It fails unless pixels fill a lane, and are enough.
    pub fn new(
        widest: Register,
        sources: &[Option<u8>],
        constant: &[u8],
        pixels: usize,
    ) -> Option<Self> {
        let has_lanes = |it: &&Register| it.runs_shuffles() && it.geometry().group == LANE;
        let &register = widest.and_narrower().iter().find(has_lanes)?;
        let (read, written) = (sources.iter().flatten().count(), sources.len());
        if !LANE.is_multiple_of(written) || pixels * read < MIN_READ_BYTES {
            return None;
        }
        let line = |byte: &dyn Fn(usize) -> u8| Line(array::from_fn(|at| byte(at % LANE)));
        let open = |at: usize| 0xC0 | at as u8;
        let spread = |skipped: usize| {
            let first = |at: usize| (skipped + at / written * read) as u8;
            line(&|at| sources[at % written].map_or(open(at), |byte| first(at) + byte))
        };
        Some(Self {
            register,
            pixels,
            streams: false,
            read,
            written,
            forward: spread(0),
            backward: spread(LANE - LANE / written * read),
            constant: line(&|at| constant[at % constant.len()]),
            picks: line(&|at| sources[at % written].map_or(at as u8, |_| open(at))),
        })
    }

    /// # Safety
    ///
    /// The CPU has the register that it was made for. The row can be read at `from` and written at
    /// `to`, and the two are apart.
    #[inline]
    pub unsafe fn run(&self, from: Address, to: Address) {
        // SAFETY: `Widen` has the same conditions.
        unsafe { dispatch(self.register, Widen { border: self, from, to }) }
    }
}

/// It has the conditions of [`Border::run`].
struct Widen<'a> {
    border: &'a Border,
    from: Address,
    to: Address,
}

impl Widen<'_> {
    /// # Safety
    ///
    /// As [`Vectorised::run`]. If it `STREAMS`, the row is whole, aligned lanes.
    #[inline(always)]
    unsafe fn widen<V: Vector, const STREAMS: bool>(self) {
        let Self { border: border @ &Border { pixels, read, written, .. }, from, to } = self;
        let (lane_bytes, step) = (LANE / written * read, V::BYTES / written);
        let (slack, last) = (LANE - lane_bytes, pixels - step);
        // SAFETY: a line holds a vector, and each store is of `step` pixels of the row. A load takes
        // its slack after them where the row has room, and otherwise before.
        unsafe {
            let constant = V::load(Address::of(&border.constant));
            let picks = V::load(Address::of(&border.picks));
            // A closure would not be compiled for the instruction set.
            macro_rules! put {
                ($pixel:expr, $back:expr, $indices:expr) => {{
                    let (from, to) =
                        (from.plus($pixel * read).minus($back), to.plus($pixel * written));
                    let spread = V::load_groups(from, from.plus(lane_bytes)).shuffle($indices);
                    if STREAMS {
                        prefetch(from.plus(AHEAD_BYTES).pointer());
                        spread.pick(constant, picks).stream_groups(to, to.plus(LANE));
                    } else {
                        spread.pick(constant, picks).store(to);
                    }
                }};
            }
            let forward = V::load(Address::of(&border.forward));
            let (mut pixel, roomy) = (
                if STREAMS { 0 } else { to.distance_to(V::BYTES) / written },
                last - slack.div_ceil(read),
            );
            // After a first vector that stands alone, the stores are aligned.
            if pixel > 0 {
                put!(0, 0, forward);
            }
            while pixel <= roomy {
                put!(pixel, 0, forward);
                pixel += step;
            }
            let backward = V::load(Address::of(&border.backward));
            while pixel < pixels {
                put!(pixel.min(last), slack, backward);
                pixel += step;
            }
        }
    }
}

impl Vectorised for Widen<'_> {
    unsafe fn run<V: Vector>(self) {
        if const { V::GEOMETRY.group != LANE || !V::REGISTER.runs_shuffles() } {
            unreachable!("no border is planned for {:?}", V::REGISTER);
        }
        let Self { border, to, .. } = self;
        let streams =
            border.streams && (to.0 | (border.pixels * border.written)).is_multiple_of(LANE);
        // SAFETY: the CPU has `V`, and the conditions are the same.
        unsafe {
            V::enter(
                #[inline(always)]
                move || if streams { self.widen::<V, true>() } else { self.widen::<V, false>() },
            )
        }
    }
}
