//! The filters of numcodecs that make items compress better: shuffle and delta.

use std::io;

use restride::Layout;

use crate::boxes::copy;
use crate::item_type::Scalar;

/// Transposes `input` as a matrix of bytes that has this many `rows`. A shuffle does that with a
/// row for each item, and is undone with a row for each byte of an item.
pub(super) fn transpose(input: &[u8], output: &mut [u8], rows: usize) -> io::Result<usize> {
    if !input.len().is_multiple_of(rows) {
        return Err(io::Error::other("it is no whole number of items"));
    }
    let (columns, output) = (input.len() / rows.max(1), room(output, input.len())?);
    let mut transposed = || {
        let from = Layout::new([columns, rows], [1, columns as isize], 0)?;
        copy((input, &from), (output, &Layout::c_order([columns, rows])?), 1)
    };
    transposed().map(|()| input.len()).map_err(io::Error::other)
}

/// The first `length` bytes of `output`.
pub(super) fn room(output: &mut [u8], length: usize) -> io::Result<&mut [u8]> {
    output.get_mut(..length).ok_or_else(|| io::Error::other("it inflates to more"))
}

/// Each item is stored as its difference from the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Delta {
    pub(crate) item: Scalar,
    pub(crate) difference: Scalar,
}

impl Delta {
    /// Whether differences of this type give back any items exactly, since they wrap around.
    pub(crate) fn is_exact_for(item: Scalar) -> bool {
        matches!(item.kind, 'i' | 'u')
    }

    pub(crate) fn can_be_decoded(self) -> bool {
        let both = [self.item, self.difference];
        let are_floats = both.iter().all(|it| it.kind == 'f' && matches!(it.size, 4 | 8));
        self.difference.size <= self.item.size
            && (are_floats || both.into_iter().all(Self::is_exact_for))
    }

    pub(super) fn decode(self, input: &[u8], output: &mut [u8]) -> io::Result<usize> {
        let Self { item, difference } = self;
        let output = room(output, input.len() / difference.size * item.size)?;
        // The sum starts at minus zero, which adds nothing even to minus zero.
        let (mut bits, mut real) = (0_u64, -0.0);
        for (from, to) in input.chunks(difference.size).zip(output.chunks_mut(item.size)) {
            if item.kind == 'f' {
                real += difference.real(from).unwrap_or_default();
                bits = real.to_bits();
                if item.size == 4 {
                    (real, bits) = ((real as f32).into(), (real as f32).to_bits().into());
                }
            } else {
                bits = bits.wrapping_add(difference.integer(from) as u64);
            }
            put(item, bits, to);
        }
        Ok(output.len())
    }

    /// Only for differences of the items' own type, for which it must be exact.
    pub(super) fn encode(self, input: &[u8], output: &mut [u8]) -> io::Result<usize> {
        let (item, mut last) = (self.item, 0);
        let output = room(output, input.len())?;
        for (from, to) in input.chunks(item.size).zip(output.chunks_mut(item.size)) {
            let bits = item.bits(from);
            put(item, bits.wrapping_sub(std::mem::replace(&mut last, bits)), to);
        }
        Ok(input.len())
    }
}

fn put(scalar: Scalar, bits: u64, item: &mut [u8]) {
    item.copy_from_slice(&bits.to_le_bytes()[..item.len()]);
    if scalar.big_endian {
        item.reverse();
    }
}
