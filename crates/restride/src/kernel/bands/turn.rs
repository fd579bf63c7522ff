//! From one group of a block's rows to the stage, in which each column is contiguous.

use crate::kernel::address::Address;
use crate::kernel::bytes::{UnitCopy, opaque, with_unit_copy};
use crate::kernel::cache::LINE;
use crate::kernel::register::LANE;
use crate::kernel::schedule::{GROUP_ROWS, Spread, group_of_squares};
use crate::kernel::transpose::{Even, Offsets, spread_square, turn_lanes, turn_square};
use crate::kernel::vector::Vector;

/// A kind of cell. Its group and its block are those of [`Turn::group_and_block`](super::Turn).
///
/// A group is turned in *parts*, one for each [`GROUP_ROWS`] of its rows, which lie side by side.
pub(super) trait Cells: Copy {
    const GROUP: usize;
    /// Whether its sizes are constants.
    const IS_PLAIN: bool = false;

    fn block(self) -> usize;

    /// The bytes of a cell in the stage, and from one cell to the next in the source.
    fn bytes(self) -> usize;

    #[inline(always)]
    fn spacing(self) -> usize {
        self.bytes()
    }

    /// Turns the part that starts at `column`. Its columns go `pitch` apart, from `to` on.
    ///
    /// # Safety
    ///
    /// The CPU has `V`, which is two lanes. `rows` are a group of the plan's, and the part lies
    /// within them. The stage has room.
    unsafe fn turn<V: Vector>(self, rows: &[Address], column: usize, to: Address, pitch: usize);
}

/// Calls `visit` with the first row and the first column of each square in a part.
#[inline(always)]
fn each_square<const SLOT: usize>(mut visit: impl FnMut(usize, usize)) {
    let side = 2 * LANE / SLOT;
    for row in 0..group_of_squares(SLOT) / side {
        visit(row * side, 0);
        if group_of_squares(SLOT) == GROUP_ROWS {
            visit(row * side, side);
        }
    }
}

/// Cells that fill their slots, and lie side by side.
#[derive(Clone, Copy)]
pub(super) struct Plain<const SLOT: usize>;

impl<const SLOT: usize> Cells for Plain<SLOT> {
    const GROUP: usize = group_of_squares(SLOT);
    const IS_PLAIN: bool = true;

    #[inline(always)]
    fn block(self) -> usize {
        LINE / SLOT
    }

    #[inline(always)]
    fn bytes(self) -> usize {
        SLOT
    }

    #[inline(always)]
    unsafe fn turn<V: Vector>(
        self,
        rows: &[Address],
        column: usize,
        mut to: Address,
        pitch: usize,
    ) {
        let (rows, at) = (&rows[..Self::GROUP], column * SLOT);
        // SAFETY: each square lies within the part, and within the stage.
        unsafe {
            if SLOT == 1 {
                // A square of whole vectors would need twice the registers that there are.
                let turned = turn_lanes::<V, SLOT>(
                    #[inline(always)]
                    |nth| V::load(rows[nth].plus(at)),
                );
                let second = opaque(LANE * pitch);
                for vector in turned {
                    vector.store_halves(to, to.plus(second));
                    to = Address(opaque(to.plus(pitch).0));
                }
                return;
            }
            each_square::<SLOT>(
                #[inline(always)]
                |row, column| {
                    let to = Even(0, pitch as isize).starting(to.plus(row * SLOT), column);
                    turn_square::<V, SLOT>(
                        #[inline(always)]
                        |nth| V::load(rows[row + nth].plus(at + column * SLOT)),
                        #[inline(always)]
                        |nth, vector| vector.store(to(nth)),
                    );
                },
            );
        }
    }
}

/// Cells that are spread over slots, in rows of this many columns.
#[derive(Clone, Copy)]
pub(super) struct Spreading<'a, const SLOT: usize> {
    pub spread: &'a Spread,
    pub cell_bytes: usize,
    pub columns: usize,
}

impl<const SLOT: usize> Cells for Spreading<'_, SLOT> {
    const GROUP: usize = group_of_squares(SLOT);

    #[inline(always)]
    fn block(self) -> usize {
        LINE / SLOT
    }

    #[inline(always)]
    fn bytes(self) -> usize {
        self.cell_bytes
    }

    #[inline(always)]
    fn spacing(self) -> usize {
        self.spread.spacing
    }

    #[inline(always)]
    unsafe fn turn<V: Vector>(self, rows: &[Address], first: usize, to: Address, pitch: usize) {
        let rows = &rows[..Self::GROUP];
        each_square::<SLOT>(
            #[inline(always)]
            |row, column| {
                let (to, at) = (to.plus(row * self.cell_bytes), (first + column) * self.spacing());
                // SAFETY: the square lies within the part, and within the stage. The planner gives
                // a spread only to rows that have room for its slack on one side of any square.
                unsafe {
                    spread_square::<V, SLOT>(
                        (self.spread, self.cell_bytes),
                        self.columns - V::BYTES / SLOT - first - column,
                        #[inline(always)]
                        |nth| rows[row + nth].plus(at),
                        Even(0, pitch as isize).starting(to, column),
                    );
                }
            },
        );
    }
}

/// Cells of any size that lie side by side, and are copied one by one.
#[derive(Clone, Copy)]
pub(super) struct Whole {
    pub cell_bytes: usize,
    pub block: usize,
}

impl Cells for Whole {
    const GROUP: usize = GROUP_ROWS;

    #[inline(always)]
    fn block(self) -> usize {
        self.block
    }

    #[inline(always)]
    fn bytes(self) -> usize {
        self.cell_bytes
    }

    #[inline(always)]
    unsafe fn turn<V: Vector>(self, rows: &[Address], column: usize, to: Address, pitch: usize) {
        let bytes = self.cell_bytes;
        with_unit_copy!(V, bytes, |copier| for nth in 0..self.block {
            let (at, to) = ((column + nth) * bytes, to.plus(nth * pitch));
            for (nth, row) in rows[..GROUP_ROWS].iter().enumerate() {
                // SAFETY: it is a cell of the block, and its place in the stage.
                unsafe { copier.copy(row.plus(at), to.plus(nth * bytes)) };
            }
        });
    }
}
