//! Large transposes, in bands.
//!
//! Memory is read fastest a few rows at a time, for kilobytes of each. So the copy is seen as a
//! matrix of cells, whose *rows* are contiguous in the source and whose *columns* are contiguous in
//! the destination. A *band* is just enough rows to give each column a line, or a few. It is read
//! from left to right, one *block* at a time, and a block is about a line wide. Each block is
//! [`turn`]ed into a small stage, and its [`columns`] are streamed while the next one is turned.
//! Meanwhile a later block is [`fetch`]ed.
//!
//! A *sweep* takes some of the columns, through all the bands from top to bottom. [`walk`] gives the
//! bands of one sweep after another.
//!
//! The kernel reads only cells, and gaps between the cells of a row if the plan spreads them.
//! Every address comes from the plan's loops, so it stays within the copy that they describe.

mod blocks;
mod columns;
mod direct;
mod fetch;
mod pack;
mod turn;
mod walk;

pub(crate) use self::blocks::usual_height;
use self::blocks::{Blocks, Stages};
pub(super) use self::columns::Convert;
use self::columns::{ALIGNED, Columns};
pub(crate) use self::direct::DIRECT_CELL;
use self::fetch::Fetcher;
use self::turn::{Cells, Plain, Spreading, Whole};
use self::walk::Walk;
use super::address::Address;
use super::cache::{LINE, Line, fence};
use super::channels::Channels;
use super::register::LANE;
use super::schedule::{Bands, Turn};
use super::vector::{Vector, Vectorised, dispatch};
use crate::allocate::grow;
use crate::error::Result;

impl Bands {
    /// The most rows that a band has, since the last one takes a short rest too.
    fn most_rows(&self) -> usize {
        let group = self.turn.group_and_block().0;
        self.height.next_multiple_of(group) + group
    }

    /// The lines of one stage, with a spare one at each end.
    fn stage_lines(&self) -> usize {
        let cells = self.most_rows() * self.turn.group_and_block().1;
        (cells * self.cell_bytes.max(self.written_bytes)).div_ceil(LINE) + 2
    }

    fn pack_lines(&self) -> usize {
        if self.is_packed { self.most_rows() * pack::pitch(self) / LINE } else { 0 }
    }

    /// The addresses and the lines that a thread needs.
    fn memory(&self) -> (usize, usize) {
        (
            2 * self.most_rows() + self.width,
            3 * self.stage_lines() + self.pack_lines() + 2 * self.width + 1,
        )
    }
}

/// The memory of one thread.
#[derive(Debug, Default)]
pub(super) struct BandMemory {
    addresses: Vec<Address>,
    lines: Vec<Line>,
}

impl BandMemory {
    pub const fn new() -> Self {
        Self { addresses: Vec::new(), lines: Vec::new() }
    }

    pub fn prepare(&mut self, bands: &Bands) -> Result<()> {
        let (addresses, lines) = bands.memory();
        grow(&mut self.addresses, addresses, Address(0))?;
        grow(&mut self.lines, lines, Line::ZERO)
    }
}

/// Share number `share.0` of `share.1`, which is at most [`Bands::most_shares`].
///
/// It has the conditions of [`run_share`](super::run_share). It has a conversion just if the plan
/// was made for one, which reads and writes cells of the plan's sizes.
pub(super) struct BandShare<'a, 'b> {
    pub bands: &'a Bands,
    pub share: (usize, usize),
    pub firsts: (Address, Address),
    pub channels: Option<Channels<'a>>,
    pub convert: Option<Convert<'b>>,
    pub memory: &'a mut BandMemory,
}

impl BandShare<'_, '_> {
    /// # Safety
    ///
    /// The type's conditions hold.
    pub unsafe fn copy(self) {
        // SAFETY: the CPU has the plan's register.
        unsafe { dispatch(self.bands.register, self) };
        fence();
    }

    /// # Safety
    ///
    /// As [`copy`](Self::copy). `V` is the plan's register, and `cells` its turn.
    unsafe fn with<V: Vector, C: Cells>(self, cells: C) {
        let Self { bands, share, firsts, channels, convert, memory } = self;
        let (rows, rest) = memory.addresses.split_at_mut(bands.most_rows());
        let (later_rows, targets) = rest.split_at_mut(bands.most_rows());
        let (stages, rest) = memory.lines.split_at_mut(3 * bands.stage_lines());
        let (pack, edges) = rest.split_at_mut(bands.pack_lines());
        let pack = Address::of(pack.as_mut_ptr());
        let stages = Address::of(stages.as_mut_ptr());
        let stages = [0, 1, 2].map(|nth| stages.plus((nth * bands.stage_lines() + 1) * LINE));
        let mut turned = Stages::new([stages[0], stages[1]]);
        let mut walk = Walk::new(bands, share, firsts, channels);
        let mut fetcher = Fetcher::new(bands, walk.clone(), later_rows);
        let mut columns = Columns::new(bands, targets, edges, convert.map(|it| (it, stages[2])));
        // SAFETY: the bands come from the walk of this share, and the stages have room for a block.
        unsafe {
            while let Some(band) = walk.next(rows) {
                if band.is_first {
                    walk.list_targets(columns.targets);
                }
                let rows = &mut rows[..band.rows.next_multiple_of(C::GROUP)];
                if bands.is_packed {
                    pack::pack_band::<V>((bands, &band), rows, pack);
                }
                let (stages, fetcher, columns) = (&mut turned, &mut fetcher, &mut columns);
                if bands.is_direct && columns.kind(&band) == ALIGNED && direct::fits(&band) {
                    direct::stream_band::<V>(&band, rows, columns.targets, fetcher);
                } else {
                    Blocks { cells, band: &band, rows, stages, fetcher, columns }.copy::<V>();
                }
            }
            V::enter(
                #[inline(always)]
                || columns.finish::<V>(),
            );
        }
    }
}

impl Vectorised for BandShare<'_, '_> {
    unsafe fn run<V: Vector>(self) {
        let Bands { ref turn, cell_bytes, .. } = *self.bands;
        let columns = self.bands.along.iter().map(|axis| axis.len).product();
        // SAFETY: each arm has the plan's turn.
        unsafe {
            match *turn {
                _ if const { V::BYTES != 2 * LANE } => unreachable!("bands take two lanes"),
                Turn::Cells(block) => self.with::<V, _>(Whole { cell_bytes, block }),
                Turn::Squares { slot, spread: Some(ref spread) } => match slot {
                    2 => self.with::<V, _>(Spreading::<2> { spread, cell_bytes, columns }),
                    4 => self.with::<V, _>(Spreading::<4> { spread, cell_bytes, columns }),
                    _ => self.with::<V, _>(Spreading::<8> { spread, cell_bytes, columns }),
                },
                Turn::Squares { slot: 1, .. } => self.with::<V, _>(Plain::<1>),
                Turn::Squares { slot: 2, .. } => self.with::<V, _>(Plain::<2>),
                Turn::Squares { slot: 4, .. } => self.with::<V, _>(Plain::<4>),
                Turn::Squares { slot: 8, .. } => self.with::<V, _>(Plain::<8>),
                Turn::Squares { .. } => self.with::<V, _>(Plain::<16>),
            }
        }
    }
}
