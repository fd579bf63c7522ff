//! Copying only some bytes of each item, such as the fields of records that have gaps.

use std::ops::Range;

use crate::kernel::{Address, Backend, Loop, Register, run_loops};
use crate::layout::Layout;
use crate::plan::Nest;

/// Each field is copied for about this many items at a time, so that they stay in the cache.
const BLOCK_ITEMS: usize = 256;

/// Copies these `fields` of each item between two layouts of one shape, whose positions count bytes
/// from these addresses.
///
/// # Safety
///
/// No field is empty. Each can be read from every item of `source`, and written to every item of
/// `destination`, whose items are at least two bytes apart. The two sides share no byte.
pub unsafe fn copy_fields(
    (from, source): (*const u8, &Layout),
    (to, destination): (*mut u8, &Layout),
    fields: &[Range<usize>],
) {
    // With items of one byte, neighbours are not merged into one unit.
    let Nest { mut loops, unit, source_start, destination_start } =
        Nest::new(source, destination, 1, 1);
    if unit > 0 {
        // SAFETY: the loops visit the first byte of each item.
        unsafe {
            copy_blocks(
                &mut loops,
                (Address::of(from) + source_start, Address::of(to) + destination_start),
                fields,
            )
        }
    }
}

/// # Safety
///
/// As [`copy_fields`], for the items that `loops` visit.
unsafe fn copy_blocks(loops: &mut [Loop], (from, to): (Address, Address), fields: &[Range<usize>]) {
    let items: usize = loops.iter().map(|along| along.len).product();
    let Some(cut) = loops.iter().rposition(|along| along.len > 1).filter(|_| items > BLOCK_ITEMS)
    else {
        let register = Register::widest_of(Backend::best());
        for field in fields {
            // SAFETY: this is one field of each item.
            unsafe {
                run_loops(
                    register,
                    loops,
                    field.len(),
                    from.plus(field.start),
                    to.plus(field.start),
                )
            };
        }
        return;
    };
    let whole @ Loop { len, source, destination } = loops[cut];
    let rounds = (BLOCK_ITEMS / (items / len)).max(1);
    for start in (0..len).step_by(rounds) {
        loops[cut].len = rounds.min(len - start);
        let start = start as isize;
        // SAFETY: these are the items of the next rounds.
        unsafe {
            copy_blocks(
                &mut loops[..=cut],
                (from + start * source, to + start * destination),
                fields,
            )
        };
    }
    loops[cut] = whole;
}
