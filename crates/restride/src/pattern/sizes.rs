//! Fitting a pattern to a shape, which settles the size of each factor.

use std::ops::Range;

use super::{Group, Pattern, PerFactor, Place, Syntax, Term};
use crate::error::{Error, ErrorKind, Result};
use crate::layout::{MAX_RANK, PerAxis, count_items};

/// A pattern and a shape that it fits.
pub(super) struct Fit<'a> {
    operation: &'static str,
    pub(super) syntax: &'a Syntax,
    pub(super) input: &'a [usize],
    /// The axes of the input that `...` stands for.
    pub(super) ellipsis: Range<usize>,
    /// The size of each factor.
    pub(super) sizes: PerFactor<usize>,
}

impl Group {
    pub(super) fn factors(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.terms.iter().filter_map(|&term| match term {
            Term::Factor(factor) => Some(factor),
            Term::Ellipsis => None,
        })
    }
}

/// The text of all the groups, or the empty place `at` if there are none.
fn place_of(groups: &[Group], at: usize) -> Place {
    groups.first().zip(groups.last()).map_or(at..at, |(a, z)| a.place.start..z.place.end)
}

impl<'a> Fit<'a> {
    pub(super) fn new(
        operation: &'static str,
        pattern: &'a Pattern,
        input: &'a [usize],
    ) -> Result<Self> {
        let syntax = &*pattern.syntax;
        let sizes = pattern.sizes.iter().map(|size| size.unwrap_or(1)).collect();
        let mut fit = Self { operation, syntax, input, ellipsis: 0..0, sizes };
        fit.ellipsis = fit.find_ellipsis()?;
        for (axis, group) in fit.split_axes() {
            fit.settle(axis, group, &pattern.sizes).map_err(|cause| {
                fit.error(ErrorKind::Pattern, &group.place, &cause).on_axis(axis)
            })?;
        }
        match (syntax.old_factors..fit.sizes.len()).find(|&new| pattern.sizes[new].is_none()) {
            Some(new) => {
                let cause = format!("`{}` is a new axis, so it needs a size", syntax.name(new));
                Err(fit.error(ErrorKind::Pattern, &syntax.factors[new], &cause))
            }
            None => Ok(fit),
        }
    }

    #[cold]
    pub(super) fn error(&self, kind: ErrorKind, place: &Place, cause: &str) -> Error {
        let cause = format!("for shape {:?}, {cause}", self.input);
        self.syntax.error(self.operation, kind, place, &cause)
    }

    fn find_ellipsis(&self) -> Result<Range<usize>> {
        let (left, rank) = (&self.syntax.left, self.input.len());
        let (bound, named) = match left.iter().position(|group| group.is_bare_ellipsis) {
            Some(first) if left.len() - 1 <= rank => {
                return Ok(first..first + rank + 1 - left.len());
            }
            None if left.len() == rank => return Ok(0..0),
            Some(_) => ("at least ", left.len() - 1),
            None => ("", left.len()),
        };
        let cause = format!("the rank is {rank}, but the left side has rank {bound}{named}");
        Err(self.error(ErrorKind::Pattern, &place_of(left, 0), &cause))
    }

    /// Each axis of the input that is outside `...`, with its group on the left.
    pub(super) fn split_axes(&self) -> impl Iterator<Item = (usize, &'a Group)> + use<'a> {
        let axes = (0..self.ellipsis.start).chain(self.ellipsis.end..self.input.len());
        axes.zip(self.syntax.left.iter().filter(|group| !group.is_bare_ellipsis))
    }

    /// Works out the one open size of a group on the left, or says why it does not fit `axis`.
    fn settle(
        &mut self,
        axis: usize,
        group: &Group,
        given: &[Option<usize>],
    ) -> Result<(), String> {
        let size = self.input[axis];
        let known = self.size_of(group);
        let product = || match known {
            usize::MAX => "the product of the sizes, which overflows".to_owned(),
            _ => known.to_string(),
        };
        let mut open = group.factors().filter(|&factor| given[factor].is_none());
        let name = |factor| self.syntax.name(factor);
        match (open.next(), open.next()) {
            (None, _) if known == size => Ok(()),
            (None, _) => Err(format!("axis {axis} has size {size}, not {}", product())),
            (Some(first), Some(second)) => Err(format!(
                "`{}` and `{}` have no size, and only one in a group can be worked out",
                name(first),
                name(second)
            )),
            (Some(_), None) if !size.is_multiple_of(known) => {
                Err(format!("size {size} of axis {axis} is no multiple of {}", product()))
            }
            (Some(factor), None) if known == 0 => {
                Err(format!("a size of 0 leaves the size of `{}` open", name(factor)))
            }
            (Some(factor), None) => {
                self.sizes[factor] = size / known;
                Ok(())
            }
        }
    }

    /// The product of a group's terms, which saturates.
    fn size_of(&self, group: &Group) -> usize {
        let product = |product: usize, size: &usize| product.saturating_mul(*size);
        group.terms.iter().fold(1, |so_far, &term| match term {
            Term::Factor(factor) => product(so_far, &self.sizes[factor]),
            Term::Ellipsis => self.input[self.ellipsis.clone()].iter().fold(so_far, product),
        })
    }

    /// The shape of the result, which is within the limits on rank, sizes and items.
    pub(super) fn output(&self) -> Result<PerAxis<usize>> {
        let mut shape = PerAxis::new();
        for group in &self.syntax.right {
            if group.is_bare_ellipsis {
                shape.extend_from_slice(&self.input[self.ellipsis.clone()]);
                continue;
            }
            let size = self.size_of(group);
            if size > isize::MAX as usize {
                let cause = format!("this size overflows the limit of {}", isize::MAX);
                return Err(self.error(ErrorKind::Overflow, &group.place, &cause));
            }
            shape.push(size);
        }
        let right = || place_of(&self.syntax.right, self.syntax.text.len());
        if shape.len() > MAX_RANK {
            let cause = format!("{} axes are more than the limit of {MAX_RANK}", shape.len());
            return Err(self.error(ErrorKind::Rank, &right(), &cause));
        }
        count_items(self.operation, &shape)
            .map_err(|error| self.error(error.kind(), &right(), error.message()))?;
        Ok(shape)
    }
}
