//! Views and arrays. Each item of a buffer is its own position, so it shows where it came from.

use std::cell::Cell;
use std::rc::Rc;

use restride::{
    Array, ErrorKind, Iter, IterMut, Layout, Lazy, MAX_RANK, Options, Order, Pattern, View,
    ViewMut, copy, zip, zip3,
};

use crate::dice::MAX;
use crate::model::{self, apply, apply_one_to_one, count};
use crate::seeded::check;

#[test]
fn a_view_reads_what_its_layout_reaches() {
    check(1500, |dice| {
        let mut layout = dice.layout();
        let items: Vec<usize> = (0..layout.buffer_len()).collect();
        if let Some((_, too_few)) = items.split_last() {
            let error = View::with_layout(too_few, layout.clone()).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::OutOfBounds);
        }
        let mut view = View::with_layout(&items, layout.clone()).unwrap();
        for _ in 0..3 {
            let operation = dice.operation(layout.shape());
            let (next, expected) = (apply!(view, operation), apply!(layout, operation));
            assert_eq!(next.as_ref().map(View::layout), expected.as_ref());
            (view, layout) = (next.unwrap_or(view), expected.unwrap_or(layout));
        }

        let positions = model::positions(&layout);
        assert_eq!((view.len(), view.iter().len()), (positions.len(), positions.len()));
        assert!(view.iter().eq(&positions));
        assert!(view.iter().rev().eq(positions.iter().rev()));
        assert!(model::indices(view.shape()).iter().map(|index| &view[index]).eq(&positions));
        assert_eq!(view.as_slice(), layout.is_contiguous(Order::C).then_some(&positions[..]));
        let index = dice.shape();
        assert_eq!(view.get(&index).copied(), layout.position(&index).ok());

        let rows = view.to_array().unwrap();
        let columns = view.to_array_with(Order::Fortran, Options::new()).unwrap();
        assert_eq!((rows.shape(), rows.as_slice()), (view.shape(), &positions[..]));
        assert_eq!(columns.as_slice(), model::positions(&layout.transpose()));
        assert!(columns.layout().is_contiguous(columns.order()));
        assert_eq!((&columns, &view.map(|&item| item).unwrap()), (&rows, &rows));
    });
}

#[test]
fn a_writable_view_writes_each_of_its_items_once_and_nothing_else() {
    check(1500, |dice| {
        let mut layout = dice.layout();
        let mut items = vec![0; layout.buffer_len()];
        let mut view = match ViewMut::with_layout(&mut items, layout.clone()) {
            Ok(view) => view,
            Err(_) => return assert!(layout.position_count().unwrap() < count(layout.shape())),
        };
        for _ in 0..3 {
            let operation = dice.one_to_one_operation(layout.shape());
            if let Ok(next) = apply!(layout, operation) {
                view = apply_one_to_one!(view, operation, _ => unreachable!()).unwrap();
                layout = next;
            }
        }

        let numbers: Vec<usize> = (1..=view.len()).collect();
        let source = View::new(&numbers, layout.shape()).unwrap();
        assert_eq!(view.as_mut_slice().is_some(), layout.is_contiguous(Order::C));
        match (dice.below(4), view.as_mut_slice()) {
            (0, Some(slice)) => slice.copy_from_slice(&numbers),
            (1, _) => model::indices(layout.shape()).iter().for_each(|at| view[at] += source[at]),
            (2, _) => zip(&mut view, &source).unwrap().rev().for_each(|(to, from)| *to += from),
            _ => copy(&source, &mut view).unwrap(),
        }
        assert_eq!(view.view(), source);
        let mut expected = vec![0; items.len()];
        model::positions(&layout).into_iter().zip(&numbers).for_each(|(at, n)| expected[at] = *n);
        assert_eq!(items, expected);
    });
}

#[test]
fn the_halves_of_a_view_share_out_its_items_between_threads() {
    check(200, |dice| {
        let shape = dice.shape();
        let (axis, index) = (dice.axis(shape.len()), dice.below(5));
        let mut array = Array::filled(&shape, 0).unwrap();
        let halves = array.view_mut().split_at(axis, index);
        assert_eq!(halves.is_ok(), shape.get(axis).is_some_and(|&size| index <= size));
        let Ok((before, after)) = halves else { return };
        std::thread::scope(|scope| {
            scope.spawn(|| before.into_iter().for_each(|item| *item += 1));
            scope.spawn(|| after.into_iter().for_each(|item| *item += 10));
        });
        assert_eq!(
            array,
            Array::from_fn(shape, |at| if at[axis] < index { 1 } else { 10 }).unwrap()
        );
    });
}

#[test]
fn zipping_needs_equal_shapes() {
    let (wide, tall) = (Array::filled([2, 3], 1).unwrap(), Array::filled([3, 2], 2).unwrap());
    assert!(zip(&wide, &tall).is_err());
    assert!(zip3(&wide, &tall, &wide).is_err());
    assert!(zip3(&wide, &wide, &tall).is_err());
    assert_eq!(zip3(&wide, &wide, tall.view().transpose()).unwrap().len(), 6);
    assert_ne!(wide, Array::filled([3, 2], 1).unwrap());
}

#[test]
#[should_panic(expected = "index [0, 3] is out of range for shape [2, 3]")]
fn an_index_past_its_axis_does_not_reach_the_next_row() {
    let _ = View::new(&[0; 6], [2, 3]).unwrap()[[0, 3]];
}

#[test]
fn rank_0_has_one_item_and_rank_64_works() {
    let mut scalar = Array::from_fn([], |index| index.len() + 7).unwrap();
    scalar[[]] += 1;
    assert_eq!(scalar.view().to_array().unwrap().into_vec(), [8]);
    assert_eq!(scalar.view().tile([2]).unwrap().to_array().unwrap().into_vec(), [8, 8]);

    let mut shape = [1; MAX_RANK];
    (shape[0], shape[MAX_RANK - 1]) = (2, 3);
    let turned = View::new(&[1, 2, 3, 4, 5, 6], shape).unwrap().transpose();
    assert_eq!(turned.to_array().unwrap().into_vec(), [1, 4, 2, 5, 3, 6]);
    assert_eq!(turned.insert_axis(0).unwrap_err().kind(), ErrorKind::Rank);
}

#[test]
fn items_may_have_no_size() {
    let mut nothing = [(); 6];
    let mut turned = ViewMut::new(&mut nothing, [2, 3]).unwrap().transpose().flip(0).unwrap();
    copy(&Array::filled([3, 2], ()).unwrap(), &mut turned).unwrap();
    assert_eq!(turned.iter_mut().count(), 6);
    assert_eq!(turned.view().stretch([2, 2]).unwrap().to_array().unwrap().len(), 24);

    let longest = View::new(&[(); MAX], [MAX]).unwrap().flip(0).unwrap();
    assert_eq!((longest.get([0]), longest.iter().len()), (Some(&()), MAX));
    assert_eq!(View::new(&[(); MAX + 1], [MAX + 1]).unwrap_err().kind(), ErrorKind::Overflow);
}

#[test]
fn items_that_own_something_are_dropped_once() {
    let token = Rc::new(());
    let mut array = Array::filled([2, 3], Rc::clone(&token)).unwrap();
    let mapped = array.view().transpose().map(Rc::clone).unwrap();
    array.view_mut().select([0], [1]).unwrap().fill(Rc::new(()));
    assert_eq!(Rc::strong_count(&token), 1 + 3 + 6);
    drop((array, mapped));
    assert_eq!(Rc::strong_count(&token), 1);
}

#[test]
fn views_cross_threads_as_slices_do() {
    fn crosses<T: Send + Sync>() {}
    crosses::<(View<'_, u8>, ViewMut<'_, u8>, Lazy<'_, u8>, Array<u8>)>();
    crosses::<(Iter<'_, u8>, IterMut<'_, u8>, Pattern, restride::Error)>();
}

/// Safe code may give one list when it is checked and another when it is used.
struct Fickle<'a>(Cell<&'a [usize]>, &'a [usize]);

impl AsRef<[usize]> for Fickle<'_> {
    fn as_ref(&self) -> &[usize] {
        self.0.replace(self.1)
    }
}

#[test]
fn an_argument_that_changes_is_read_once() {
    let fickle = |first: &'static [usize]| Fickle(Cell::new(first), &[0, 0]);
    let view = View::new(&[0_u8; 6], [3, 2]).unwrap();
    let source = view.lazy();
    let expected = Layout::fortran_order([2, 3]).unwrap();
    assert_eq!(view.permute(fickle(&[1, 0])).unwrap().layout(), &expected);
    assert_eq!(source.permute(fickle(&[1, 0])).unwrap().shape(), expected.shape());
    for shape in [
        View::new(&[0_u8; 6], fickle(&[2, 3])).unwrap().shape(),
        view.reshape(fickle(&[2, 3])).unwrap().shape(),
        view.transpose().broadcast(fickle(&[2, 3])).unwrap().shape(),
        view.transpose().rebin(fickle(&[2, 3])).unwrap().shape(),
        source.reshape(fickle(&[2, 3])).unwrap().shape(),
    ] {
        assert_eq!(shape, [2, 3]);
    }
}
