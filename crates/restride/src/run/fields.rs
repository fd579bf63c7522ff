//! Copying only some bytes of each item, such as the fields of records that have gaps.

use std::ops::Range;

use crate::kernel::{Address, Backend, LINE, Loop, Register, run_loops};
use crate::layout::Layout;
use crate::plan::Nest;

/// Each field is copied for about this many items at a time, so that they stay in the cache.
const BLOCK_ITEMS: usize = 256;
/// A mask spans whole records and about this many bytes, so that its ends cost little.
const MASK_BYTES: usize = 2048;
/// Fields that are longer than this on average are quicker to copy one by one.
const MASKED_FIELD_BYTES: usize = 256;

/// Which bytes of some records in a row belong to fields.
pub struct FieldMask(Vec<u8>);

impl FieldMask {
    /// The mask for records of `item_size` bytes, if it is quicker than [`copy_fields`].
    pub fn new(item_size: usize, fields: &[Range<usize>]) -> Option<Self> {
        if item_size == 0 || item_size > MASKED_FIELD_BYTES * fields.len() {
            return None;
        }
        let mut record = vec![0; item_size];
        fields.iter().for_each(|field| record[field.clone()].fill(u8::MAX));
        let mut count = MASK_BYTES.div_ceil(item_size);
        while count > 1 && !(count * item_size).is_multiple_of(LINE) {
            count += 1;
        }
        Some(Self(record.repeat(count)))
    }

    /// Copies the fields between two dense runs of as many records. Unlike [`copy_fields`], it
    /// stores whole vectors, and so writes back the bytes that it found in the gaps.
    pub fn blend(&self, from: &[u8], to: &mut [u8]) {
        #[cfg(target_arch = "x86_64")]
        if Backend::Avx2.is_available() {
            #[target_feature(enable = "avx2")]
            fn with_avx2(from: &[u8], to: &mut [u8], mask: &[u8]) {
                blend(from, to, mask);
            }
            // SAFETY: the CPU has AVX2.
            return unsafe { with_avx2(from, to, &self.0) };
        }
        blend(from, to, &self.0);
    }
}

#[inline(always)]
fn blend(from: &[u8], to: &mut [u8], mask: &[u8]) {
    for (from, to) in from.chunks(mask.len()).zip(to.chunks_mut(mask.len())) {
        for ((from, to), mask) in from.iter().zip(to).zip(mask) {
            *to ^= (*to ^ from) & mask;
        }
    }
}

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
