//! Small inputs of the kinds that break array libraries.

use restride::{Array, ErrorKind, Layout, Options, Plan, Result, Slice, View, ViewMut, copy};

use crate::dice::MAX;

fn numbers(count: u32) -> Vec<u32> {
    (0..count).collect()
}

fn kind<T>(outcome: Result<T>) -> Option<ErrorKind> {
    outcome.err().map(|error| error.kind())
}

#[test]
fn a_size_product_that_wraps_to_one_is_an_overflow() {
    // The second pair is within the limit on each size.
    for shape in [[MAX + 2; 2], [MAX; 2]] {
        assert_eq!(shape[0].wrapping_mul(shape[1]), 1);
        for refusal in [
            kind(Layout::c_order(shape)),
            kind(View::new(&[0], shape)),
            kind(ViewMut::new(&mut [0], shape)),
            kind(Array::from_vec(vec![0], shape)),
            kind(Array::filled(shape, 0)),
            kind(View::new(&[0], [1]).unwrap().reshape(shape)),
            kind(View::new(&[0], [1]).unwrap().broadcast(shape)),
            kind(Layout::new(shape, [0, 0], 0).and_then(|layout| View::with_layout(&[0], layout))),
        ] {
            assert_eq!(refusal, Some(ErrorKind::Overflow));
        }
    }
}

#[test]
fn a_step_product_that_would_overflow_keeps_one_item() -> Result<()> {
    let items = numbers(20);
    for view in [View::new(&items[..5], [5])?, View::new(&items, [20])?.subsample(0, 4)?] {
        assert_eq!(view.subsample(0, 1 << 62)?.to_array()?.as_slice(), [0]);
        assert_eq!(view.slice([Slice::every(1 << 62)])?.to_array()?.as_slice(), [0]);
        assert_eq!(view.windows(0, 1, 1 << 62)?.to_array()?.as_slice(), [0]);
        assert_eq!(view.slice([Slice::every(isize::MIN)])?.to_array()?.as_slice(), [view[[4]]]);
    }
    Ok(())
}

#[test]
fn a_replicated_length_that_wraps_is_an_overflow() -> Result<()> {
    let view = View::new(&[1, 2, 3], [3])?;
    // A count has no sign, so -1 can only come as a cast.
    for count in [MAX, -1_isize as usize] {
        assert_eq!(kind(view.tile([count])), Some(ErrorKind::Overflow));
        assert_eq!(kind(view.tile([count, 1])), Some(ErrorKind::Overflow));
        assert_eq!(kind(view.stretch([count])), Some(ErrorKind::Overflow));
        assert_eq!(kind(Layout::rep_array(0, 3, count)), Some(ErrorKind::Overflow));
    }
    assert_eq!(kind(Layout::rep_array(isize::MIN, 1, 1)), Some(ErrorKind::Overflow));
    Ok(())
}

#[test]
fn an_empty_view_does_not_move_its_pointer() -> Result<()> {
    let items = [7];
    let empty = View::with_layout(&items, Layout::new([1, 1], [10, 1], 0)?)?.crop(0, 1, 0)?;
    assert_eq!(empty.shape(), [0, 1]);
    assert_eq!(empty.as_slice().map(<[_]>::as_ptr_range), Some(items[..0].as_ptr_range()));
    Ok(())
}

#[test]
fn an_empty_destination_does_not_overlap() -> Result<()> {
    let mut empty = ViewMut::<u8>::with_layout(&mut [], Layout::new([1, 0], [0, 0], 0)?)?;
    copy(&View::new(&[], [1, 0])?, &mut empty)?;
    let mut wide = ViewMut::<u8>::with_layout(&mut [], Layout::new([5, 0], [0, 0], 9)?)?;
    copy(&View::new(&[], [5, 0])?, &mut wide)
}

#[test]
fn a_negative_step_stays_inside_the_buffer() -> Result<()> {
    let items = numbers(12);
    let view = View::with_layout(&items, Layout::new([2, 3, 2], [-1, 4, 2], 1)?)?;
    assert_eq!(view.to_array()?.as_slice(), [1, 3, 5, 7, 9, 11, 0, 2, 4, 6, 8, 10]);
    assert_eq!(kind(Layout::new([2, 3, 2], [-1, 4, 2], 0)), Some(ErrorKind::OutOfBounds));
    Ok(())
}

#[test]
fn a_permutation_is_not_its_inverse() -> Result<()> {
    let permuted = View::new(&numbers(24), [1, 2, 3, 4])?.permute([3, 0, 1, 2])?.to_array()?;
    assert_eq!(permuted.shape(), [4, 1, 2, 3]);
    assert_eq!(permuted.as_slice()[..8], [0, 4, 8, 12, 16, 20, 1, 5]);
    Ok(())
}

#[test]
fn a_destination_that_overlaps_itself_is_refused() -> Result<()> {
    for layout in [Layout::new([2, 3], [1, 1], 0)?, Layout::c_order([1, 3])?.replicate(0, 2)?] {
        let plan = Plan::new(&Layout::c_order([2, 3])?, &layout, 4, Options::new());
        assert_eq!(kind(plan), Some(ErrorKind::Overlap));
        assert_eq!(kind(ViewMut::with_layout(&mut [0; 6], layout)), Some(ErrorKind::Overlap));
    }
    Ok(())
}

#[test]
fn windows_follow_a_flip() -> Result<()> {
    let items = numbers(9);
    let windows = View::new(&items, [3, 3])?.flip(1)?.windows(0, 2, 1)?.windows(1, 2, 1)?;
    assert_eq!(windows.shape(), [2; 4]);
    assert_eq!(windows.select([0, 1], [0, 0])?.to_array()?.as_slice(), [2, 1, 5, 4]);
    Ok(())
}
