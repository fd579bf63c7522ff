//! Applying a pattern to a layout: cut each axis into its factors, then join them in a new order.

use smallvec::smallvec;

use super::sizes::Fit;
use super::{Group, Pattern, PerFactor, Term};
use crate::error::{ErrorKind, Result};
use crate::layout::{Axis, Layout, PerAxis, push_merged, take_innermost};
use crate::nested::NestedLayout;

/// The (size, step) parts of the input, cut so that each belongs to one factor or to one axis of
/// the `...`.
struct Pieces {
    /// Each run has its innermost part first.
    parts: PerFactor<Axis>,
    /// Where the run of each factor starts and ends, and then that of each axis of the `...`.
    runs: PerFactor<(usize, usize)>,
}

impl Pieces {
    /// Cuts the `parts` of an input that has items.
    fn cut(fit: &Fit<'_>, parts: &Layout) -> Result<Self> {
        let factors = fit.sizes.len();
        let mut unused: PerAxis<Axis> = parts.axes().filter(|&(size, _)| size > 1).collect();
        let runs = smallvec![(0, 0); factors + fit.ellipsis.len()];
        let mut pieces = Self { parts: PerFactor::new(), runs };
        let mut take = |run: usize, size: usize| {
            let start = pieces.parts.len();
            let is_even = take_innermost(&mut unused, size, |part| pieces.parts.push(part));
            pieces.runs[run] = (start, pieces.parts.len());
            is_even
        };
        for group in fit.syntax.left.iter().rev() {
            let is_even = if group.is_bare_ellipsis {
                let sizes = fit.input[fit.ellipsis.clone()].iter().enumerate();
                sizes.rev().all(|(nth, &size)| take(factors + nth, size))
            } else {
                group.factors().rev().all(|factor| take(factor, fit.sizes[factor]))
            };
            if !is_even {
                let cause = "this axis is tiled, stretched or merged, and cannot be split this way \
                             without a copy";
                return Err(fit.error(ErrorKind::NeedsCopy, &group.place, cause));
            }
        }
        for new in fit.syntax.old_factors..factors {
            pieces.runs[new] = (pieces.parts.len(), pieces.parts.len() + 1);
            pieces.parts.push((fit.sizes[new], 0));
        }
        Ok(pieces)
    }

    /// The parts of the result. `check` sees how many each group on the right is left with.
    fn join(
        &self,
        fit: &Fit<'_>,
        check: impl Fn(&Group, usize) -> Result<()>,
    ) -> Result<PerAxis<Axis>> {
        let mut joined = PerAxis::new();
        for group in &fit.syntax.right {
            let mut axis_start = joined.len();
            for &term in &group.terms {
                let runs = match term {
                    Term::Factor(factor) => &self.runs[factor..=factor],
                    Term::Ellipsis => &self.runs[fit.sizes.len()..],
                };
                for &(start, end) in runs {
                    if group.is_bare_ellipsis {
                        axis_start = joined.len();
                    }
                    for &part in self.parts[start..end].iter().rev() {
                        push_merged(&mut joined, axis_start, part);
                    }
                }
            }
            check(group, joined.len() - axis_start)?;
        }
        Ok(joined)
    }
}

fn rearrange(
    fit: &Fit<'_>,
    parts: &Layout,
    check: impl Fn(&Group, usize) -> Result<()>,
) -> Result<NestedLayout> {
    let shape = fit.output()?;
    let joined = match shape.contains(&0) {
        true => PerAxis::from_slice(&[(0, 0)]),
        false => Pieces::cut(fit, parts)?.join(fit, check)?,
    };
    NestedLayout::from_parts("rearrange", shape, joined, parts.base())
}

impl Layout {
    /// Applies a pattern. The result can be copied in one pass, whatever the steps are.
    ///
    /// ```
    /// use restride::{Layout, Pattern};
    ///
    /// let columns = Layout::c_order([2, 3])?.rearrange(&Pattern::parse("h w -> (w h)")?)?;
    /// assert!(columns.parts().positions().eq([0, 3, 1, 4, 2, 5]));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn rearrange(&self, pattern: &Pattern) -> Result<NestedLayout> {
        rearrange(&Fit::new("rearrange", pattern, self.shape())?, self, |_, _| Ok(()))
    }

    /// Applies a pattern whose result steps can express. If it merges axes that do not follow one
    /// another in memory, the error is [`NeedsCopy`](ErrorKind::NeedsCopy).
    ///
    /// ```
    /// use restride::{Layout, Pattern};
    ///
    /// let image = Layout::c_order([4, 5, 3])?;
    /// assert_eq!(image.rearrange_view(&Pattern::parse("h w c -> c (h w)")?)?.steps(), [1, 3]);
    /// assert!(image.rearrange_view(&Pattern::parse("h w c -> c (w h)")?).is_err());
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn rearrange_view(&self, pattern: &Pattern) -> Result<Self> {
        let fit = Fit::new("rearrange_view", pattern, self.shape())?;
        let nested = rearrange(&fit, self, |group, parts| {
            if parts <= 1 {
                return Ok(());
            }
            let steps = self.steps();
            let cause = format!("steps {steps:?} cannot merge these axes without a copy");
            Err(fit.error(ErrorKind::NeedsCopy, &group.place, &cause))
        })?;
        Ok(nested.to_layout().expect("no axis has more than one part"))
    }
}

impl NestedLayout {
    /// As [`Layout::rearrange`]. A split that falls unevenly on the parts of its axis fails with
    /// [`NeedsCopy`](ErrorKind::NeedsCopy).
    ///
    /// ```
    /// use restride::{Layout, Pattern};
    ///
    /// let tiled = Layout::c_order([2])?.tile([2])?;
    /// let pattern = Pattern::parse("(a b) -> (b a)")?.with_size("a", 2)?;
    /// assert!(tiled.rearrange(&pattern)?.parts().positions().eq([0, 0, 1, 1]));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn rearrange(&self, pattern: &Pattern) -> Result<Self> {
        rearrange(&Fit::new("rearrange", pattern, self.shape())?, self.parts(), |_, _| Ok(()))
    }
}
