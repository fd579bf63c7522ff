//! Each error names the operation that was called, and the numbers at fault.

use restride::ErrorKind::*;
use restride::{Array, ErrorKind, Layout, Lazy, Result, Slice, View, ViewMut, copy};

use crate::dice::MAX;

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, kind: ErrorKind, operation: &str, words: &str) {
    let Err(error) = outcome else { panic!("{operation} was not refused") };
    assert_eq!((error.kind(), error.operation()), (kind, operation), "{error}");
    assert!(error.message().contains(words), "{error}");
}

#[test]
fn layouts_say_what_is_wrong() -> Result<()> {
    let table = Layout::c_order([4, 6])?;
    assert_refused(
        Layout::new([2, 3], [1], 0),
        Shape,
        "layout",
        "2 sizes need as many steps, not 1",
    );
    assert_refused(
        Layout::c_order([1; 65]),
        Rank,
        "layout",
        "65 axes are more than the limit of 64",
    );
    assert_refused(table.crop(1, 5, 2), Index, "crop", "skip 5 and keep 2 of axis 1");
    assert_refused(table.subsample(0, 0), Argument, "subsample", "stride of axis 0 is 0");
    assert_refused(table.replicate(0, 2), Shape, "replicate", "must have size 1, not 4");
    assert_refused(table.insert_axis(3), Axis, "insert_axis", "axis 3 is out of range: at rank 2");
    assert_refused(table.permute([1, 1]), Argument, "permute", "names axis 1 twice");
    assert_refused(table.slice([Slice::Index(-5)]), Index, "slice", "index -5 is out of range");
    assert_refused(table.reshape([5, 5]), Shape, "reshape", "24 items do not fit shape [5, 5]");
    assert_refused(table.transpose().reshape([24]), NeedsCopy, "reshape", "steps [1, 6]");
    assert_refused(table.rebin([4, 4]), Shape, "rebin", "neither a multiple nor a divisor of 6");
    assert_refused(table.in_bytes(MAX / 8), Overflow, "in_bytes", "24 items of");
    assert_refused(
        table.tile([1, 2])?.slice([(..).into(), (1..8).into()]),
        NeedsCopy,
        "slice",
        "axis 1",
    );
    Ok(())
}

#[test]
fn views_say_what_is_wrong() -> Result<()> {
    assert_refused(View::new(&[0; 5], [2, 3]), OutOfBounds, "view", "needs 6 items, not 5");
    assert_refused(View::new(&[0; 7], [2, 3]), Shape, "view", "holds 6 items, not 7");
    let tiled = Layout::c_order([3])?.tile([2])?;
    assert_refused(Lazy::with_layout(&[0; 2], &tiled), OutOfBounds, "view", "3 items, not 2");
    let mut items = [1; 6];
    let outcome = copy(&View::new(&[0; 6], [3, 2])?, &mut ViewMut::new(&mut items, [2, 3])?);
    assert_refused(outcome, Shape, "copy", "[3, 2]");
    assert_eq!(items, [1; 6]);
    Ok(())
}

#[test]
fn a_result_that_overflows_memory_is_an_error() -> Result<()> {
    for len in [1 << 57, MAX] {
        let huge = View::new(&[0_u64], [1])?.broadcast([len])?;
        let bytes = format!("{} bytes", len as u128 * 8);
        assert_refused(huge.to_array(), Allocation, "to_array", &bytes);
        assert_refused(huge.map(|&item| item), Allocation, "map", &bytes);
        assert_refused(Array::filled([len], 0_u64), Allocation, "filled", &bytes);
        assert_refused(Array::from_fn([len], |_| 0_u64), Allocation, "from_fn", &bytes);
    }
    Ok(())
}
