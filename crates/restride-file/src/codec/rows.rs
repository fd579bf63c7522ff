//! What TIFF does to each row of an image before it is compressed, undone.

use crate::item_type::Scalar;

/// Adds to each item the one that lies `distance` items before it. Floats are added as integers.
pub(crate) fn sum_differences(row: &mut [u8], item: Scalar, distance: usize) {
    macro_rules! sum {
        ($word:ty, $from:ident, $to:ident) => {{
            let words = row.as_chunks_mut::<{ size_of::<$word>() }>().0;
            for first in 0..distance {
                let mut sum: $word = 0;
                for word in words.iter_mut().skip(first).step_by(distance) {
                    sum = sum.wrapping_add(<$word>::$from(*word));
                    *word = sum.$to();
                }
            }
        }};
    }
    match (item.size, item.big_endian) {
        (1, _) => sum!(u8, from_le_bytes, to_le_bytes),
        (2, false) => sum!(u16, from_le_bytes, to_le_bytes),
        (2, true) => sum!(u16, from_be_bytes, to_be_bytes),
        (4, false) => sum!(u32, from_le_bytes, to_le_bytes),
        (4, true) => sum!(u32, from_be_bytes, to_be_bytes),
        (_, false) => sum!(u64, from_le_bytes, to_le_bytes),
        (_, true) => sum!(u64, from_be_bytes, to_be_bytes),
    }
}

/// Undoes the predictor for floats. `stored` has the highest byte of every item, then the next,
/// and so on, each as its difference from the byte that lies `distance` before it.
pub(crate) fn gather_floats(stored: &mut [u8], row: &mut [u8], item: Scalar, distance: usize) {
    sum_differences(stored, Scalar { size: 1, ..item }, distance);
    for (rank, bytes) in stored.chunks_exact(row.len() / item.size).enumerate() {
        let place = if item.big_endian { rank } else { item.size - 1 - rank };
        row.chunks_exact_mut(item.size).zip(bytes).for_each(|(item, &byte)| item[place] = byte);
    }
}

/// Widens numbers of so many `bits`, which lie end to end with the highest bit first, to
/// little-endian items of `size` bytes.
pub(crate) fn widen(stored: &[u8], row: &mut [u8], bits: u32, size: usize) {
    let (mut stored, mut pending, mut count) = (stored.iter(), 0_u64, 0);
    for item in row.chunks_exact_mut(size) {
        while count < bits {
            pending = pending << 8 | u64::from(stored.next().copied().unwrap_or(0));
            count += 8;
        }
        count -= bits;
        item.copy_from_slice(&(pending >> count & ((1 << bits) - 1)).to_le_bytes()[..size]);
    }
}
