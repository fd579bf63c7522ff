//! Cursors, iterators and enumeration, against the list of index tuples.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use restride::{Direction, ErrorKind, Layout, Order, enumerate};

use crate::dice::MAX;
use crate::model::{self, position};
use crate::seeded::check;

fn indices_in(order: Order, shape: &[usize]) -> Vec<Vec<usize>> {
    let mut indices = model::indices(shape);
    if order == Order::Fortran {
        indices.sort_by(|a, b| a.iter().rev().cmp(b.iter().rev()));
    }
    indices
}

#[test]
fn positions_come_once_from_either_end() {
    check(1000, |dice| {
        let layout = dice.layout();
        let mut expected = VecDeque::from(model::positions(&layout));
        let mut positions = layout.positions();
        for _ in 0..expected.len() + 2 {
            assert_eq!(positions.size_hint(), (expected.len(), Some(expected.len())));
            if dice.one_in(8) {
                let mut folded = VecDeque::new();
                positions.clone().for_each(|position| folded.push_back(position));
                assert_eq!(folded, expected);
            }
            match dice.one_in(2) {
                true => assert_eq!(positions.next_back(), expected.pop_back()),
                false => assert_eq!(positions.next(), expected.pop_front()),
            }
        }
    });
}

#[test]
fn positions_start_right_where_their_count_overflows() {
    check(1000, |dice| {
        dice.is_wild = true;
        let layout = dice.layout();
        let first = (0..model::count(layout.shape()).min(9))
            .map(|flat| model::unflatten(flat, layout.shape()));
        let mirrored = |index: Vec<usize>| {
            Vec::from_iter(index.iter().zip(layout.shape()).map(|(at, size)| size - 1 - at))
        };
        let at = |index: Vec<usize>| position(&layout, &index);
        assert!(layout.positions().take(9).eq(first.clone().map(at)));
        assert!(layout.positions().rev().take(9).eq(first.map(mirrored).map(at)));
    });
}

#[test]
fn a_cursor_goes_round_in_both_directions() {
    check(1000, |dice| {
        let layout = dice.layout();
        let indices = model::indices(layout.shape());
        assert_eq!(layout.last().map(|last| last.index().to_vec()).as_ref(), indices.last());
        let Some(mut cursor) = layout.first() else { return assert!(indices.is_empty()) };
        let (mut nth, len) = (0, indices.len());
        for _ in 0..60 {
            assert_eq!(cursor.index(), indices[nth]);
            assert_eq!(cursor.position(), position(&layout, &indices[nth]));
            if dice.one_in(3) {
                assert_eq!(cursor.retreat(), nth > 0);
                nth = (nth + len - 1) % len;
            } else {
                assert_eq!(cursor.advance(), nth + 1 < len);
                nth = (nth + 1) % len;
            }
        }
    });
}

#[test]
fn raw_fields_are_walked_and_compared_in_either_order() {
    check(1000, |dice| {
        let (layout, order) = (dice.layout(), dice.pick(&[Order::C, Order::Fortran]));
        let (raw, indices) = (layout.as_raw(), indices_in(order, layout.shape()));
        if indices.is_empty() {
            assert!(!raw.advance(order, &mut vec![0; layout.rank()], &mut 0));
            return assert!(!raw.retreat(order, &mut vec![1; layout.rank()], &mut 0));
        }
        let (nth, other) = (dice.below(indices.len()), dice.below(indices.len()));
        assert_eq!(raw.compare(order, &indices[nth], &indices[other]), nth.cmp(&other));

        let (mut index, mut at) = (indices[nth].clone(), position(&layout, &indices[nth]));
        let has_next = nth + 1 < indices.len();
        assert_eq!(raw.advance(order, &mut index, &mut at), has_next);
        assert_eq!((&index, at), (&indices[(nth + 1) % indices.len()], position(&layout, &index)));
        assert_eq!(raw.retreat(order, &mut index, &mut at), has_next);
        assert_eq!((&index, at), (&indices[nth], position(&layout, &index)));
    });
}

#[test]
fn three_layouts_are_enumerated_over_their_common_indices() {
    check(1000, |dice| {
        let rank = dice.below(4);
        let layouts = [(); 3].map(|()| {
            let shape = dice.list(rank, |dice| dice.size(3) + dice.below(3));
            dice.layout_of(&shape)
        });
        let order = dice.pick(&[Order::C, Order::Fortran]);
        let direction = dice.pick(&[Direction::Forward, Direction::Backward]);
        let mut indices = indices_in(order, layouts[0].shape());
        indices.retain(|index| layouts.iter().all(|layout| layout.contains_index(index)));
        if direction == Direction::Backward {
            indices.reverse();
        }

        let (stop, mut visited) = (dice.within(1..=2 * indices.len() + 1), vec![]);
        let outcome = enumerate(layouts.each_ref(), order, direction, |index, positions| {
            assert_eq!(positions, layouts.each_ref().map(|layout| position(layout, index)));
            visited.push(index.to_vec());
            if visited.len() == stop { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        assert_eq!(outcome.unwrap().is_break(), stop <= indices.len());
        assert_eq!(visited, indices[..stop.min(indices.len())]);
    });
}

#[test]
fn enumeration_needs_equal_ranks() {
    let (row, table) = (Layout::c_order([2]).unwrap(), Layout::c_order([2, 0]).unwrap());
    let outcome =
        enumerate([&row, &table], Order::C, Direction::Forward, |_, _| ControlFlow::Break(()));
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Shape);
}

#[test]
fn a_layout_whose_count_overflows_can_still_be_walked() {
    let layout = Layout::new([MAX, MAX, MAX, 2], [0, 0, 0, 5], 1).unwrap();
    assert_eq!(layout.item_count().unwrap_err().kind(), ErrorKind::Overflow);
    assert_eq!(layout.position_count(), Ok(2));
    assert!(layout.positions().take(3).eq([1, 6, 1]));
    assert!(layout.positions().rev().take(3).eq([6, 1, 6]));
    assert_eq!(layout.positions().size_hint(), (usize::MAX, None));
    assert_eq!(layout.crop(3, 0, 0).unwrap().item_count(), Ok(0));
}
