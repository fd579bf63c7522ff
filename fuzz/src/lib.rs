//! The random choices and the brute-force model of the property tests, driven by a fuzzer's bytes.

#[path = "../../crates/restride/tests/arrays/dice.rs"]
pub mod dice;
#[path = "../../crates/restride/tests/arrays/model.rs"]
#[allow(unused_imports, unused_macros, reason = "the targets apply operations through `apply`")]
pub mod model;
#[cfg(not(feature = "libfuzzer"))]
mod replay;
pub mod source;

use restride::{ErrorKind, Layout, NestedLayout, Result};

use dice::{Dice, MAX};
use model::{Operation, count, nested_position};

/// Each choice takes one byte.
pub fn dice_from(bytes: &[u8]) -> Dice {
    Dice::new(bytes.iter().copied().map(u16::from).collect())
}

/// A layout that can be written. Its axes lie in any order and direction, and some have gaps.
pub fn destination(dice: &mut Dice, shape: &[usize]) -> Option<Layout> {
    let mut steps = vec![0; shape.len()];
    let mut reach = 1_isize;
    for axis in dice.shuffled((0..shape.len()).rev().collect()) {
        let step = reach.checked_add(dice.pick(&[0, 0, 0, 0, 1, 2, 3, 16]))?;
        steps[axis] = if dice.one_in(4) { -step } else { step };
        reach = step.checked_mul(shape[axis] as isize)?;
    }
    Layout::from_steps(shape, steps).ok()
}

/// The position of each index tuple in C order, from the layout's fields alone.
pub fn positions(layout: &Layout) -> Vec<usize> {
    let start = if layout.is_empty() { return vec![] } else { vec![layout.base()] };
    layout.shape().iter().zip(layout.steps()).fold(start, |outer, (&size, &step)| {
        let along =
            |first: usize| (0..size).map(move |at| first.strict_add_signed(at as isize * step));
        outer.into_iter().flat_map(along).collect()
    })
}

/// `None` if the operation is only for plain layouts, and this is none.
fn apply(layout: &NestedLayout, operation: &Operation) -> Option<Result<NestedLayout>> {
    Some(match (operation, layout.to_layout()) {
        (Operation::Tile(counts), _) => layout.tile(counts),
        (Operation::Stretch(factors), _) => layout.stretch(factors),
        (Operation::Rebin(shape), _) => layout.rebin(shape),
        (Operation::Reshape(shape), _) => layout.reshape(shape),
        (_, Some(plain)) => model::apply!(plain, operation).and_then(|new| NestedLayout::new(&new)),
        (Operation::Flip(axis), None) => layout.flip(*axis),
        (Operation::Permute(axes), None) => layout.permute(axes),
        (Operation::Slice(slices), None) => layout.slice(slices),
        (_, None) => return None,
    })
}

/// The result of an operation, if there is one. It panics unless the model agrees.
pub fn checked(layout: &NestedLayout, operation: &Operation) -> Option<NestedLayout> {
    let meaning = operation.meaning(layout.shape()).filter(|meaning| count(&meaning.shape) <= MAX);
    match (apply(layout, operation)?, meaning) {
        (Ok(result), Some(meaning)) => {
            assert_eq!(result.shape(), meaning.shape, "{operation:?} of {layout:?}");
            let samples = model::samples(result.shape());
            // The model is slow, and a wrong step or base shows in a few indices.
            for index in samples.iter().rev().step_by(samples.len() / 32 + 1) {
                let expected = nested_position(layout, &(meaning.old_index)(index));
                assert_eq!(
                    nested_position(&result, index),
                    expected,
                    "{operation:?} of {layout:?}"
                );
            }
            return Some(result);
        }
        (Ok(result), None) => panic!("{operation:?} of {layout:?} gave {result:?}, not an error"),
        (Err(error), Some(_)) => assert_eq!(error.kind(), ErrorKind::NeedsCopy, "{error}"),
        (Err(_), None) => {}
    }
    None
}
