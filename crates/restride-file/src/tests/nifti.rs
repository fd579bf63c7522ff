//! NIfTI headers.

use super::{assert_says, gzipped, items_in};
use crate::ErrorKind;

/// The int16 from 1 to 6, as 2 x 3 in version 1, with an intercept of 10.
fn scan(slope: f32, start: usize, has_extension: bool) -> Vec<u8> {
    let mut file = vec![0; start];
    let mut put = |at: usize, bytes: &[u8]| file[at..at + bytes.len()].copy_from_slice(bytes);
    put(0, &348_i32.to_le_bytes());
    put(40, [2_i16, 2, 3].map(i16::to_le_bytes).as_flattened());
    put(70, &4_i16.to_le_bytes());
    put(108, [start as f32, slope, 10.0].map(f32::to_le_bytes).as_flattened());
    put(344, &[b'n', b'+', b'1', 0, has_extension.into()]);
    file.extend((1..=6_i16).flat_map(i16::to_le_bytes));
    file
}

const IN_C_ORDER: [i16; 6] = [1, 3, 5, 2, 4, 6];

#[test]
fn extensions_and_a_slope_of_nothing_change_no_value() {
    let expected = IN_C_ORDER.map(i16::to_le_bytes).concat();
    for file in [
        scan(0.0, 352, false),
        scan(f32::NAN, 352, false),
        scan(0.0, 384, true),
        scan(0.0, 352, true),
    ] {
        assert_eq!(items_in(&file, |it| it).unwrap(), expected);
        assert_eq!(items_in(&gzipped(&file), |it| it).unwrap(), expected);
    }
}

#[test]
fn a_scaled_file_gives_floats_unless_asked_not_to() {
    let scaled = IN_C_ORDER.map(|value| (f64::from(value) * 0.5 + 10.0).to_ne_bytes()).concat();
    for file in [scan(0.5, 352, false), gzipped(&scan(0.5, 352, false))] {
        assert_eq!(items_in(&file, |it| it).unwrap(), scaled);
        assert_eq!(
            items_in(&file, |it| it.unscaled(true)).unwrap(),
            IN_C_ORDER.map(i16::to_le_bytes).concat()
        );
    }
}

#[test]
fn a_file_cut_short_anywhere_is_refused() {
    let file = scan(0.0, 352, false);
    for length in (0..file.len()).step_by(7) {
        assert_eq!(items_in(&file[..length], |it| it).unwrap_err().kind(), ErrorKind::Format);
    }
    assert_says(
        items_in(&file[..360], |it| it).unwrap_err(),
        ErrorKind::Format,
        &["12 bytes", "truncated"],
    );
}
