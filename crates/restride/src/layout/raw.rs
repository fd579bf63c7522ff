//! Index arithmetic on borrowed fields that nobody has checked.

use std::cmp::Ordering;

use super::{Order, check_shape};
use crate::error::{Result, ensure, fault};

/// Borrowed sizes, steps and a base that need not make a valid [`Layout`](super::Layout).
///
/// It is for inner loops over fields that are stored elsewhere, such as in a C struct. Nothing
/// here allocates or checks an index, and positions wrap. An index tuple needs one value for each
/// axis; a shorter one is a bug and may panic.
///
/// ```
/// use restride::{Order, RawLayout};
///
/// let raw = RawLayout::new(&[2, 2], &[1, 2], 0)?;
/// let (mut index, mut position) = ([0, 0], 0);
/// assert!(raw.advance(Order::C, &mut index, &mut position));
/// assert_eq!((index, position), ([0, 1], 2));
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct RawLayout<'a> {
    shape: &'a [usize],
    steps: &'a [isize],
    base: usize,
}

impl<'a> RawLayout<'a> {
    /// Borrows the fields. The one thing checked is that there is a step for each size.
    #[inline]
    pub fn new(shape: &'a [usize], steps: &'a [isize], base: usize) -> Result<Self> {
        let (sizes, given) = (shape.len(), steps.len());
        ensure!(sizes == given, "layout", Shape, "{sizes} sizes need as many steps, not {given}");
        Ok(Self { shape, steps, base })
    }

    #[inline]
    pub(super) fn of_equal_lengths(shape: &'a [usize], steps: &'a [isize], base: usize) -> Self {
        Self { shape, steps, base }
    }

    /// The size of each axis.
    #[inline]
    pub fn shape(self) -> &'a [usize] {
        self.shape
    }

    /// The step of each axis.
    #[inline]
    pub fn steps(self) -> &'a [isize] {
        self.steps
    }

    /// The position of the item whose indices are all 0.
    #[inline]
    pub fn base(self) -> usize {
        self.base
    }

    /// Whether some axis has size 0.
    #[inline]
    #[allow(clippy::manual_contains, reason = "`contains` is tuned for long slices")]
    pub fn is_empty(self) -> bool {
        self.shape.iter().any(|&size| size == 0)
    }

    /// Whether the ranks are equal and no axis is longer than `other`'s.
    pub fn is_contained_in(self, other: RawLayout<'_>) -> bool {
        self.shape.len() == other.shape.len()
            && self.shape.iter().zip(other.shape).all(|(inner, outer)| inner <= outer)
    }

    /// Whether `index` has one value for each axis, within its size.
    #[inline]
    pub fn contains_index(self, index: &[usize]) -> bool {
        index.len() == self.shape.len() && index.iter().zip(self.shape).all(|(at, size)| at < size)
    }

    /// The position of `index`, in range or not.
    #[inline]
    pub fn position(self, index: &[usize]) -> usize {
        index.iter().zip(self.steps).fold(self.base, |sum, (&at, &step)| stepped(sum, at, step))
    }

    /// Moves `index` and its `position` to the next tuple. After the last tuple it moves them to
    /// the first and returns `false`, as it always does for an empty layout.
    #[inline]
    pub fn advance(self, order: Order, index: &mut [usize], position: &mut usize) -> bool {
        for axis in order.fastest_first(self.shape.len()) {
            let (at, step) = (index[axis], self.steps[axis]);
            if at.wrapping_add(1) < self.shape[axis] {
                index[axis] = at.wrapping_add(1);
                *position = position.wrapping_add_signed(step);
                return !self.is_empty();
            }
            index[axis] = 0;
            *position = stepped(*position, at, step.wrapping_neg());
        }
        false
    }

    /// Moves `index` and its `position` to the tuple before. From the first tuple it moves them to
    /// the last and returns `false`, as it always does for an empty layout.
    #[inline]
    pub fn retreat(self, order: Order, index: &mut [usize], position: &mut usize) -> bool {
        for axis in order.fastest_first(self.shape.len()) {
            let (at, step) = (index[axis], self.steps[axis]);
            if at > 0 {
                index[axis] = at - 1;
                *position = position.wrapping_add_signed(step.wrapping_neg());
                return !self.is_empty();
            }
            index[axis] = self.shape[axis].saturating_sub(1);
            *position = stepped(*position, index[axis], step);
        }
        false
    }

    /// Which of two index tuples a walk in `order` reaches first.
    pub fn compare(self, order: Order, first: &[usize], second: &[usize]) -> Ordering {
        order
            .fastest_first(self.shape.len())
            .fold(Ordering::Equal, |faster, axis| first[axis].cmp(&second[axis]).then(faster))
    }

    /// Checks that the fields, just as they are, keep the invariants of [`Layout`](super::Layout).
    pub fn validate(self) -> Result<()> {
        const OPERATION: &str = "validate";
        check_shape(OPERATION, self.shape)?;
        if self.is_empty() {
            ensure!(
                self.base == 0 && self.steps.iter().all(|&step| step == 0),
                OPERATION,
                Argument,
                "an empty layout must have base 0 and steps 0, not base {} and steps {:?}",
                self.base,
                self.steps
            );
        }
        for (axis, (&size, &step)) in self.shape.iter().zip(self.steps).enumerate() {
            ensure!(
                size != 1 || step == 0,
                OPERATION,
                Argument on axis,
                "axis {axis} has size 1, so its step must be 0, not {step}"
            );
        }
        self.check_positions(OPERATION)
    }

    /// Invariant 2 of [`Layout`](super::Layout), for fields in the normal form.
    #[inline]
    pub(super) fn check_positions(self, operation: &'static str) -> Result<()> {
        let Self { shape, steps, base } = self;
        let (behind, ahead) = self.reach();
        if base.max(behind).saturating_add(ahead) > isize::MAX as usize {
            return Err(fault!(
                operation,
                Overflow,
                "the positions of shape {shape:?} with steps {steps:?} from base {base} overflow"
            ));
        }
        ensure!(
            behind <= base,
            operation,
            OutOfBounds,
            "shape {shape:?} with steps {steps:?} from base {base} reaches position -{}",
            behind - base
        );
        Ok(())
    }

    /// How far positions go behind and ahead of the base. Both saturate.
    #[inline]
    pub(super) fn reach(self) -> (usize, usize) {
        let (mut behind, mut ahead) = (0_usize, 0_usize);
        for (&size, &step) in self.shape.iter().zip(self.steps) {
            let side = if step < 0 { &mut behind } else { &mut ahead };
            *side = side.saturating_add(size.saturating_sub(1).saturating_mul(step.unsigned_abs()));
        }
        (behind, ahead)
    }
}

/// The position `count` steps on. It wraps, since a layout about to become empty may step outside.
#[inline]
pub(crate) fn stepped(position: usize, count: usize, step: isize) -> usize {
    position.wrapping_add(count.wrapping_mul(step as usize))
}
