//! Each operation and query of a plain layout, against its meaning.

use restride::internal::{resolve_axis, resolve_shape};
use restride::{ErrorKind, Layout, MAX_RANK, Order, RawLayout, Slice};

use crate::dice::{Dice, MAX};
use crate::model::{self, Operation, apply, count, position};
use crate::seeded::check;

/// Applies a chain of operations, and checks each result or refusal.
fn follow_chain(dice: &mut Dice, mut layout: Layout) {
    for _ in 0..6 {
        let operation = dice.operation(layout.shape());
        let case = format!("{operation:?} of {layout:?}");
        match (apply!(layout, operation), operation.meaning(layout.shape())) {
            (Ok(result), Some(meaning)) => {
                assert_eq!(result.shape(), meaning.shape, "{case}");
                assert_eq!(result.as_raw().validate(), Ok(()), "{case}");
                for index in model::samples(result.shape()) {
                    let expected = position(&layout, &(meaning.old_index)(&index));
                    assert_eq!(result.position(&index), Ok(expected), "{case} at {index:?}");
                }
                layout = result;
            }
            (Err(error), Some(meaning)) => {
                assert!(matches!(operation, Operation::Reshape(_)), "{case}: {error}");
                assert_eq!(error.kind(), ErrorKind::NeedsCopy, "{case}");
                let is_small = count(layout.shape()) <= 2000;
                let has_steps = || model::has_steps(&model::positions(&layout), &meaning.shape);
                assert!(!(is_small && has_steps()), "{case} could be a view");
            }
            (Err(error), None) => {
                let name = error.operation().replace('_', "");
                assert!(case.to_lowercase().starts_with(&name), "{case} is blamed on {error}");
            }
            (Ok(result), None) => panic!("{case} must be refused, but gave {result:?}"),
        }
    }
}

#[test]
fn operations_follow_their_index_formulas() {
    check(4000, |dice| {
        let layout = dice.layout();
        follow_chain(dice, layout);
    });
}

#[test]
fn huge_numbers_give_the_right_answer_or_an_error_and_never_overflow() {
    check(6000, |dice| {
        dice.is_wild = true;
        let layout = dice.layout();
        follow_chain(dice, layout);
    });
}

#[test]
fn operations_work_at_the_highest_rank() {
    check(300, |dice| {
        let mut shape = vec![1; MAX_RANK];
        for axis in [0, dice.below(MAX_RANK), MAX_RANK - 1] {
            shape[axis] = dice.size(3);
        }
        follow_chain(dice, Layout::c_order(shape).unwrap());
    });
}

#[test]
fn constructors_take_just_the_fields_whose_positions_do_not_overflow() {
    check(4000, |dice| {
        dice.is_wild = true;
        let shape = dice.shape();
        let (steps, base) = (dice.list(shape.len(), |dice| dice.signed(5)), dice.size(60));
        let reaches =
            || shape.iter().zip(&steps).map(|(&size, &step)| (size as i128 - 1) * step as i128);
        let behind = reaches().fold(0_i128, |sum, reach| sum.saturating_sub(reach.min(0)));
        let ahead = reaches().fold(0_i128, |sum, reach| sum.saturating_add(reach.max(0)));
        let (sizes_fit, is_empty) = (shape.iter().all(|&size| size <= MAX), shape.contains(&0));
        let is_valid = |base: i128| {
            sizes_fit && (is_empty || behind <= base && base.saturating_add(ahead) <= MAX as i128)
        };

        let layout = Layout::new(&shape, &steps, base);
        assert_eq!(layout.is_ok(), is_valid(base as i128));
        let is_normal = layout.is_ok_and(|made| made.steps() == steps && made.base() == base);
        assert_eq!(RawLayout::new(&shape, &steps, base).unwrap().validate().is_ok(), is_normal);

        let lowest = Layout::from_steps(&shape, &steps).ok().map(|layout| layout.min_position());
        assert_eq!(lowest, is_valid(behind).then_some((!is_empty).then_some(0)));
        assert_eq!(Layout::c_order(&shape).is_ok(), sizes_fit && count(&shape) <= MAX);
    });
}

#[test]
fn queries_agree_with_the_list_of_positions() {
    check(2000, |dice| {
        let (layout, other) = (dice.layout(), dice.layout());
        let (shape, positions) = (layout.shape(), model::positions(&layout));
        assert_eq!(layout.item_count(), Ok(positions.len()));
        assert_eq!(layout.is_empty(), positions.is_empty());
        assert_eq!(layout.min_position(), positions.iter().copied().min());
        assert_eq!(layout.max_position(), positions.iter().copied().max());
        assert_eq!(layout.buffer_len(), positions.iter().map(|at| at + 1).max().unwrap_or(0));

        let in_a_row = |positions: &[usize]| positions.windows(2).all(|two| two[0] + 1 == two[1]);
        assert_eq!(layout.is_contiguous(Order::C), in_a_row(&positions));
        let by_columns = model::positions(&layout.transpose());
        assert_eq!(layout.is_contiguous(Order::Fortran), in_a_row(&by_columns));
        assert!(model::positions(&Layout::c_order(shape).unwrap()).into_iter().eq(0..count(shape)));
        let columns = Layout::fortran_order(shape).unwrap().transpose();
        assert!(model::positions(&columns).into_iter().eq(0..count(shape)));

        let same_positions = positions == model::positions(&other);
        assert_eq!(layout == other, shape == other.shape() && same_positions);

        let item_size = dice.below(10);
        let bytes = layout.in_bytes(item_size).unwrap();
        assert!(model::positions(&bytes).into_iter().eq(positions.iter().map(|at| at * item_size)));

        let index = dice.shape();
        assert_eq!(layout.contains_index(&index), model::indices(shape).contains(&index));
        assert_eq!(layout.position(&index).is_ok(), layout.contains_index(&index));
    });
}

#[test]
fn shapes_are_compared_axis_by_axis() {
    let of = |shape: &[usize]| Layout::c_order(shape).unwrap();
    assert_eq!((of(&[3, 0, 5]).min_size(), of(&[3, 0, 5]).max_size()), (Some(0), Some(5)));
    assert_eq!((of(&[]).min_size(), of(&[]).max_size()), (None, None));
    assert!(of(&[2, 3]).same_shape(&Layout::fortran_order([2, 3]).unwrap()));
    assert!(!of(&[2, 3]).same_shape(&of(&[2, 3, 1])));
    assert!(of(&[2, 3]).is_contained_in(&of(&[2, 4])));
    assert!(!of(&[2, 4]).is_contained_in(&of(&[9, 3])));
    assert!(!of(&[2]).is_contained_in(&of(&[2, 4])));
}

/// The model's arithmetic and ours could share a mistake, so this walks as Python's manual says.
#[test]
fn every_small_range_is_what_python_gives() {
    let bounds = || (-7..=7).map(Some).chain([None]);
    for (size, step) in
        (0..6).flat_map(|size| [-7, -3, -2, -1, 1, 2, 3, 7].map(|step| (size, step)))
    {
        for (start, stop) in bounds().flat_map(|start| bounds().map(move |stop| (start, stop))) {
            let from_start = |bound: isize| if bound < 0 { bound + size } else { bound };
            let mut order: Vec<isize> = (0..size).collect();
            if step < 0 {
                order.reverse();
            }
            let has_reached = |at: isize, bound| (at - from_start(bound)) * step >= 0;
            order.retain(|&at| start.is_none_or(|start| has_reached(at, start)));
            order.retain(|&at| stop.is_none_or(|stop| !has_reached(at, stop)));
            let expected = order.into_iter().step_by(step.unsigned_abs()).map(|at| at as usize);

            let range = Slice::Range { start, stop, step };
            let sliced = Layout::c_order([size as usize]).unwrap().slice([range]).unwrap();
            assert!(sliced.positions().eq(expected), "{range:?} of {size}");
        }
    }
}

#[test]
fn rust_ranges_are_slices() {
    #[expect(clippy::reversed_empty_ranges, reason = "-1 counts from the end")]
    let slices = [(1..-1).into(), (-2..).into(), (..1).into(), (..).into(), (-1).into()];
    let sliced = Layout::c_order([4; 5]).unwrap().slice(slices).unwrap();
    assert_eq!((sliced.shape(), sliced.base()), (&[2, 2, 1, 4][..], 256 + 128 + 3));
}

#[test]
fn negative_axes_and_sizes_are_resolved() {
    let axes = [isize::MIN, -3, -2, -1, 0, 1, 2].map(|axis| resolve_axis(axis, 2).ok());
    assert_eq!(axes, [None, None, Some(0), Some(1), Some(0), Some(1), None]);
    assert_eq!(resolve_shape([-1, 3], 0), Ok(vec![0, 3]));
    assert_eq!(resolve_shape([], 1), Ok(vec![]));
    for shape in [&[-1, 0][..], &[-1, -1], &[-2, 6], &[5, 2], &[], &[isize::MAX, 2, -1]] {
        assert!(resolve_shape(shape, 12).is_err(), "{shape:?}");
    }
}

#[test]
fn the_replication_modes_follow_their_table() {
    for (d, m, n) in (-3..=3).flat_map(|d| [(d, 0, 2), (d, 2, 0), (d, 1, 1), (d, 4, 3)]) {
        let layout = Layout::rep_array(d, m, n).unwrap();
        let (copies, shape) = (d.unsigned_abs(), layout.shape());
        match d {
            0 => assert_eq!(shape, [n, m]),
            1.. => assert_eq!(shape, [copies, m, n]),
            _ => assert_eq!(shape, [m, copies, n]),
        }
        let item = |index: Vec<usize>| if d < 0 { index[0] * n + index[2] } else { index[1] };
        assert!(layout.positions().eq(model::indices(shape).into_iter().map(item)));
    }
}
