//! netCDF's types of items.

use crate::item_type::Scalar;

/// NumPy's letter and the size, for each of netCDF's numbers from 1 on.
const TYPES: [(char, usize); 11] = [
    ('i', 1),
    ('S', 1),
    ('i', 2),
    ('i', 4),
    ('f', 4),
    ('f', 8),
    ('u', 1),
    ('u', 2),
    ('u', 4),
    ('i', 8),
    ('u', 8),
];

pub(super) fn scalar_of(number: u64) -> Option<Scalar> {
    let &(kind, size) = TYPES.get(usize::try_from(number.checked_sub(1)?).ok()?)?;
    Some(Scalar { kind, size, big_endian: size > 1, tick: None, small_number: None })
}

/// The number that netCDF gives for what was never written, if a variable states none.
pub(crate) fn default_fill(scalar: Scalar) -> Option<Vec<u8>> {
    match (scalar.kind, scalar.size) {
        ('f', 4 | 8) => scalar.item_of_real(9.969_209_968_386_869e36),
        ('i', 8) => scalar.item_of_integer(i128::from(i64::MIN) + 2),
        ('u', 8) => scalar.item_of_integer(i128::from(u64::MAX) - 1),
        ('i', size) => scalar.item_of_integer(1 - (1 << (8 * size - 1))),
        ('u', size) => scalar.item_of_integer((1 << (8 * size)) - 1),
        _ => None,
    }
}
