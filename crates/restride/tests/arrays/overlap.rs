//! Distinctness, counts of positions and writability, against lists of positions.

use std::collections::HashSet;

use restride::{ErrorKind, Layout};

use crate::dice::Dice;
use crate::model::{self, count};
use crate::seeded::check;

/// Steps of several magnitudes, so that each way of answering is taken.
fn tangled_layout(dice: &mut Dice) -> Layout {
    let rank = dice.below(6);
    let shape = dice.list(rank, |dice| dice.size(if rank < 4 { 9 } else { 4 }));
    let (limit, scale) = (dice.pick(&[6, 40, 400]), dice.pick(&[1, 1, 7, 1000, 1 << 40]));
    let steps = dice.list(rank, |dice| {
        dice.signed(limit) * dice.pick(&[1, scale, scale]) + isize::from(dice.one_in(6))
    });
    Layout::from_steps(shape, steps).unwrap()
}

#[test]
fn distinctness_and_counts_match_enumeration() {
    check(8000, |dice| {
        let layout = tangled_layout(dice);
        let reached: HashSet<usize> = model::positions(&layout).into_iter().collect();
        let axes = layout.shape().iter().zip(layout.steps());
        let moving: Vec<usize> = axes.filter(|axis| *axis.1 != 0).map(|axis| *axis.0).collect();
        let are_distinct = layout.is_empty() || reached.len() == count(&moving);

        assert_eq!(layout.position_count(), Ok(reached.len()), "{layout:?}");
        assert_eq!(layout.positions_are_distinct(), are_distinct, "{layout:?}");
        let bounded = layout.positions_are_distinct_within(dice.below(20) as u64);
        assert_ne!(bounded, Some(!are_distinct), "{layout:?}");
    });
}

#[test]
fn a_layout_is_writable_if_no_two_items_share_a_position() {
    check(6000, |dice| {
        let (layout, item_len) = (tangled_layout(dice), dice.size(9));
        let mut positions = model::positions(&layout);
        positions.sort_unstable();
        let are_apart = positions.windows(2).all(|two| two[0] + item_len <= two[1]);
        let outcome = layout.check_writable(item_len).map_err(|error| error.kind());
        let expected = if are_apart { Ok(()) } else { Err(ErrorKind::Overlap) };
        assert_eq!(outcome, expected, "{layout:?} with items of {item_len}");
    });
}

#[test]
fn nested_layouts_need_no_search() {
    let widest = Layout::c_order([2; 62]).unwrap().transpose().flip(7).unwrap();
    assert_eq!(widest.positions_are_distinct_within(0), Some(true));
    assert_eq!(widest.position_count(), Ok(1 << 62));
    let far_apart = Layout::new([2, 2], [1 << 39, 1], 0).unwrap();
    assert_eq!(far_apart.positions_are_distinct_within(0), Some(true));
    assert_eq!(far_apart.position_count(), Ok(4));
}

#[test]
fn two_long_axes_that_interleave_take_a_few_tries() {
    let n = 1 << 30;
    let steps = [n as isize, n as isize + 1];
    let (apart, meeting) =
        (Layout::new([n + 1, n], steps, 0), Layout::new([n + 2, n + 1], steps, 0));
    assert_eq!(apart.unwrap().positions_are_distinct_within(4), Some(true));
    assert_eq!(meeting.unwrap().positions_are_distinct_within(4), Some(false));
}

#[test]
fn windows_are_counted_at_any_size() {
    let image = Layout::c_order([1 << 30, 1 << 30]).unwrap().crop(1, 0, 1 << 29).unwrap();
    let windows = image.windows(0, 1000, 1).unwrap().windows(1, 1000, 1).unwrap();
    assert_eq!(windows.position_count(), Ok(1 << 59));
    assert_eq!(windows.positions_are_distinct_within(0), Some(false));
}

/// Axes of size 2 whose steps are alike in size and share no divisor, so that little prunes the
/// search. No two sums meet, since each step has a low bit of its own.
fn hard_layout(rank: usize) -> Layout {
    let noise = |axis: usize| (axis as u64 + 1).pow(3).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 44;
    let step = |axis: usize| 64 * ((1 << 24 | noise(axis)) << rank | 1 << axis) as isize + 1;
    Layout::new(vec![2; rank], (0..rank).map(step).collect::<Vec<_>>(), 0).unwrap()
}

#[test]
fn a_hard_layout_with_few_tuples_is_listed() {
    let layout = hard_layout(18);
    assert_eq!(layout.positions_are_distinct_within(1 << 20), None);
    assert!(layout.positions_are_distinct());
    assert_eq!(layout.position_count(), Ok(1 << 18));
}

#[test]
fn a_hard_layout_with_many_tuples_is_refused() {
    let layout = hard_layout(26);
    assert_eq!(layout.check_writable(1).unwrap_err().kind(), ErrorKind::WorkLimit);
    assert_eq!(layout.position_count().unwrap_err().kind(), ErrorKind::WorkLimit);
}
