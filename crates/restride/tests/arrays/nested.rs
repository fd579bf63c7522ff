//! Tile, stretch and rebin, and the operations that can follow them.

use restride::{ErrorKind, Layout, Lazy, NestedLayout, Slice, View};

use crate::dice::{Dice, MAX};
use crate::model::{self, Operation, count, nested_position};
use crate::seeded::check;

/// Applies tile, stretch or rebin. The caller adds arms for the rest.
macro_rules! replicate {
    ($target:expr, $operation:expr $(, $other:pat => $result:expr)*) => {
        match $operation.clone() {
            Operation::Tile(counts) => $target.tile(counts),
            Operation::Stretch(factors) => $target.stretch(factors),
            Operation::Rebin(shape) => $target.rebin(shape),
            $($other => $result,)*
            other => unreachable!("{other:?} is not for nested layouts"),
        }
    };
}

macro_rules! apply_nested {
    ($target:expr, $operation:expr) => {
        replicate!($target, $operation,
            Operation::Flip(axis) => $target.flip(axis),
            Operation::Permute(axes) => $target.permute(axes),
            Operation::Reshape(shape) => $target.reshape(shape),
            Operation::Slice(slices) => $target.slice(slices)
        )
    };
}

fn follow_chain(dice: &mut Dice) {
    let plain = dice.layout();
    let Ok(mut layout) = NestedLayout::new(&plain) else {
        return assert!(count(plain.shape()) > MAX);
    };
    for nth in 0..5 {
        let operation = match nth {
            0 => dice.replication(layout.shape()),
            _ => dice.nested_operation(layout.shape()),
        };
        let case = format!("{operation:?} of {layout:?}");
        let result = apply_nested!(layout, operation);
        if nth == 0 {
            assert_eq!(replicate!(plain, operation), result, "{case}");
        }
        let meaning = operation.meaning(layout.shape());
        match (result, meaning.filter(|meaning| count(&meaning.shape) <= MAX)) {
            (Ok(result), Some(meaning)) => {
                assert_eq!(result.shape(), meaning.shape, "{case}");
                assert_is_sound(&result);
                for index in model::samples(result.shape()) {
                    let expected = nested_position(&layout, &(meaning.old_index)(&index));
                    assert_eq!(nested_position(&result, &index), expected, "{case} at {index:?}");
                }
                layout = result;
            }
            (Err(error), Some(_)) => {
                assert_eq!(error.kind(), ErrorKind::NeedsCopy, "{case}");
                let may_need_copy = match operation {
                    Operation::Reshape(_) => true,
                    Operation::Slice(_) | Operation::Rebin(_) => layout.to_layout().is_none(),
                    _ => false,
                };
                assert!(may_need_copy, "{case}");
            }
            (Err(_), None) => {}
            (Ok(result), None) => panic!("{case} must be refused, but gave {result:?}"),
        }
    }
}

/// Checks what a plan relies on, and that the form is the simplest.
pub fn assert_is_sound(layout: &NestedLayout) {
    let (shape, parts) = (layout.shape(), layout.parts());
    assert_eq!(parts.as_raw().validate(), Ok(()));
    assert_eq!((layout.item_count(), count(parts.shape())), (count(shape), count(shape)));
    for axis in (0..=layout.rank()).filter(|_| !parts.is_empty()) {
        let mut outer = (0..=parts.rank()).map(|nth| count(&parts.shape()[..nth]));
        assert!(outer.any(|run| run == count(&shape[..axis])), "{layout:?} has no runs");
    }
    if count(shape) <= 500 {
        let positions = model::positions(parts);
        let plain = layout.to_layout().map(|plain| model::positions(&plain));
        assert_eq!(plain, model::has_steps(&positions, shape).then_some(positions), "{layout:?}");
    }
}

#[test]
fn operations_follow_their_index_formulas() {
    check(3000, follow_chain);
}

#[test]
fn huge_numbers_give_the_right_answer_or_an_error_and_never_overflow() {
    check(3000, |dice| {
        dice.is_wild = true;
        follow_chain(dice);
    });
}

#[test]
fn every_range_of_a_nested_axis_is_right_or_needs_a_copy() {
    let layout = Layout::c_order([3]).unwrap().stretch([4]).unwrap().tile([2]).unwrap();
    let columns = NestedLayout::new(&Layout::fortran_order([2, 3, 4]).unwrap()).unwrap();
    for layout in [layout, columns.reshape([24]).unwrap()] {
        let positions = model::positions(layout.parts());
        let mut accepted = 0;
        for numbers in model::indices(&[24, 25, 25]) {
            let [start, stop, step] = [0, 1, 2].map(|nth| numbers[nth] as isize);
            let range = Slice::Range { start: Some(start), stop: Some(stop), step: step - 12 };
            let Ok(kept) = Layout::c_order([24]).unwrap().slice([range]) else { continue };
            match layout.slice([range]) {
                Ok(sliced) => {
                    assert!(
                        sliced.parts().positions().eq(kept.positions().map(|at| positions[at]))
                    );
                    accepted += usize::from(kept.shape()[0] > 1);
                }
                Err(error) => assert_eq!(error.kind(), ErrorKind::NeedsCopy),
            }
        }
        assert!(accepted > 100, "only {accepted} ranges of several indices are views");
    }
}

#[test]
fn undoing_a_replication_needs_no_copy() {
    let plain = Layout::c_order([3, 5]).unwrap().flip(1).unwrap();
    let shrunk = plain.stretch([2, 3]).unwrap().rebin([3, 5]).unwrap();
    assert_eq!(shrunk.to_layout().as_ref(), Some(&plain));
    let one_tile = plain.tile([2, 3]).unwrap().slice([(3..6).into(), (5..10).into()]).unwrap();
    assert_eq!(one_tile.to_layout(), Some(plain));
}

#[test]
fn lazy_arrays_copy_the_items_that_their_layouts_reach() {
    check(600, |dice| {
        let plain = dice.layout();
        let items: Vec<usize> = (0..plain.buffer_len()).collect();
        let view = View::with_layout(&items, plain.clone()).unwrap();
        let operation = dice.replication(plain.shape());
        let (source, layout) = (replicate!(view, operation), replicate!(plain, operation));
        assert_eq!(source.as_ref().map(Lazy::shape), layout.as_ref().map(NestedLayout::shape));
        let (Ok(source), Ok(layout)) = (source, layout) else { return };

        let operation = dice.nested_operation(source.shape());
        let next = apply_nested!(layout, operation).map(|layout| {
            (apply_nested!(source, operation).expect("a chain has each operation"), layout)
        });
        for (source, layout) in [(source, layout)].into_iter().chain(next) {
            if count(layout.shape()) < 20_000 {
                let (copied, parts) = (source.to_array().unwrap(), layout.parts());
                assert_eq!(
                    (copied.shape(), copied.as_slice()),
                    (layout.shape(), &model::positions(parts)[..])
                );
                assert_eq!(Lazy::with_layout(&items, &layout).unwrap().to_array().unwrap(), copied);
                let bytes = layout.in_bytes(3).unwrap();
                assert!(bytes.parts().positions().eq(parts.positions().map(|at| 3 * at)));
            }
        }
    });
}
