//! The `ndarray` feature, against ndarray's own results.

use ndarray::{ArrayD, ArrayView2, ArrayViewD, ArrayViewMutD, Axis, IxDyn, Slice, array};
use restride::{Array, ErrorKind, Layout, NdarrayExt, Options, Order, View, ViewMut};

use crate::dice::{Dice, MAX};
use crate::model::{self, count};
use crate::seeded::check;

/// An owned array of `shape` with shuffled, reversed and stepped axes. No two items are equal.
fn scrambled(dice: &mut Dice, shape: &[usize]) -> ArrayD<u32> {
    let order = dice.shuffled((0..shape.len()).collect());
    let steps = dice.list(shape.len(), |dice| dice.pick(&[1_isize, 1, -1, 2, -3]));
    let mut stored = vec![0; shape.len()];
    for (axis, &place) in order.iter().enumerate() {
        stored[place] = shape[axis] * steps[axis].unsigned_abs();
    }
    let items = (0..count(&stored) as u32).collect();
    let mut array = ArrayD::from_shape_vec(stored, items).unwrap().permuted_axes(order);
    array.slice_each_axis_inplace(|axis| Slice::new(0, None, steps[axis.axis.index()]));
    array
}

fn addresses<'a>(items: impl IntoIterator<Item = &'a u32>) -> Vec<*const u32> {
    items.into_iter().map(std::ptr::from_ref).collect()
}

#[test]
fn views_of_ndarray_convert_and_come_back_without_a_copy() {
    check(1000, |dice| {
        let shape = dice.shape();
        let mut array = scrambled(dice, &shape);
        let wider = array.broadcast([&[dice.size(2)], &shape[..]].concat()).unwrap();
        let view = View::try_from(wider.clone()).unwrap();
        assert_eq!((view.shape(), addresses(&view)), (wider.shape(), addresses(&wider)));
        assert_eq!(ArrayViewD::try_from(view).unwrap(), wider);

        let (expected, places) = (&array + 2, addresses(&array));
        let mut ours = ViewMut::try_from(array.view_mut()).unwrap();
        ours.iter_mut().for_each(|item| *item += 1);
        let mut theirs = ArrayViewMutD::try_from(ours).unwrap();
        assert_eq!(addresses(&theirs), places);
        theirs += 1;
        assert_eq!(array, expected);
    });
}

#[test]
fn our_views_and_arrays_convert_without_a_copy() {
    check(1000, |dice| {
        let layout = dice.layout();
        let mut items: Vec<u32> = (0..layout.buffer_len() as u32).collect();
        let view = View::with_layout(&items, layout.clone()).unwrap();
        let (theirs, places) = (ArrayViewD::try_from(view.clone()).unwrap(), addresses(&view));
        assert_eq!((theirs.shape(), &addresses(&theirs)), (view.shape(), &places));

        let ours = view.to_array_with(dice.pick(&[Order::C, Order::Fortran]), Options::new());
        let stored = addresses(ours.as_ref().unwrap());
        let owned = ArrayD::try_from(ours.unwrap()).unwrap();
        assert_eq!((owned.view(), addresses(&owned)), (theirs, stored));

        // ndarray's own constructor says which steps it can write through.
        let steps: Vec<usize> = layout.steps().iter().map(|&step| step as usize).collect();
        let shape = ndarray::ShapeBuilder::strides(IxDyn(layout.shape()), IxDyn(&steps));
        let is_allowed = layout.is_empty() || ArrayViewMutD::from_shape(shape, &mut items).is_ok();
        let theirs = ViewMut::with_layout(&mut items, layout).and_then(ArrayViewMutD::try_from);
        assert_eq!(theirs.ok().map(|theirs| addresses(&theirs)), is_allowed.then_some(places));
    });
}

#[test]
fn copies_match_those_of_ndarray() {
    check(600, |dice| {
        let shape = dice.shape();
        let array = scrambled(dice, &shape);
        let standard = array.to_standard_layout().unwrap();
        assert!(standard.is_standard_layout());
        assert_eq!(standard, array.as_standard_layout());

        let counts = dice.list(shape.len(), |dice| dice.size(3));
        let (mut tiled, mut stretched) = (array.clone(), array.clone());
        for (axis, (&size, &count)) in shape.iter().zip(&counts).enumerate() {
            let taken = |at: &dyn Fn(usize) -> usize| (0..size * count).map(at).collect::<Vec<_>>();
            tiled = tiled.select(Axis(axis), &taken(&|at| at % size));
            stretched = stretched.select(Axis(axis), &taken(&|at| at / count));
        }
        assert_eq!(array.tile(&counts).unwrap(), tiled);
        assert_eq!(array.view().stretch(&counts).unwrap(), stretched);
    });
}

#[test]
fn assigning_broadcasts_and_leaves_the_gaps_as_ndarray_does() {
    check(1000, |dice| {
        let shape = dice.shape();
        let last = &shape[dice.below(shape.len() + 1)..];
        let narrower: Vec<usize> =
            last.iter().map(|&size| dice.pick(&[size, size, 1, 2])).collect();
        let source = scrambled(dice, &narrower) + 100_000;
        let mut ours = scrambled(dice, &shape);
        let mut theirs = ours.clone();
        let fits = source.broadcast(shape).is_some();
        assert_eq!(ours.assign_from(&source).is_ok(), fits);
        if fits {
            theirs.assign(&source);
        }
        assert_eq!(ours.into_raw_vec_and_offset(), theirs.into_raw_vec_and_offset());
    });
}

#[test]
fn assigning_to_a_shared_array_leaves_its_other_owner_alone() {
    let first = array![1, 2].into_shared();
    let mut second = first.clone();
    second.assign_from(&array![3, 4]).unwrap();
    assert_eq!((first.to_vec(), second.to_vec()), (vec![1, 2], vec![3, 4]));
}

#[test]
fn what_the_other_side_cannot_hold_is_refused() {
    let row = View::new(&[1, 2], [2]).unwrap();
    assert_eq!(ArrayView2::try_from(row).unwrap_err().kind(), ErrorKind::Shape);
    let error = array![1, 2].tile([1 << 50, 1]).unwrap_err();
    assert_eq!((error.kind(), error.operation()), (ErrorKind::Shape, "tile"));
    assert_eq!(array![1, 2].into_dyn().tile([2, 1]).unwrap(), array![[1, 2], [1, 2]].into_dyn());

    let too_deep = ArrayD::<u8>::zeros(vec![1; 65]);
    assert_eq!(too_deep.to_standard_layout().unwrap_err().kind(), ErrorKind::Rank);
    let empty = Array::filled([MAX, 0, 2], 0).unwrap();
    assert_eq!(ArrayViewD::try_from(empty.view()).unwrap_err().kind(), ErrorKind::Overflow);
    assert_eq!(ArrayD::try_from(empty).unwrap_err().kind(), ErrorKind::Overflow);

    let interleaved = Layout::new([3, 2], [2, 3], 0).unwrap();
    let mut items = vec![0; model::position(&interleaved, &[2, 1]) + 1];
    let view = ViewMut::with_layout(&mut items, interleaved).unwrap();
    assert_eq!(ArrayViewMutD::try_from(view).unwrap_err().kind(), ErrorKind::NeedsCopy);
}
