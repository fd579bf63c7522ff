//! The parsed form of a pattern.

use std::ops::Range;

use smallvec::SmallVec;

use crate::error::{Error, ErrorKind};

/// One value for each factor of a pattern.
pub(super) type PerFactor<T> = SmallVec<[T; 8]>;

/// A range of bytes in the text of a pattern.
pub(super) type Place = Range<usize>;

/// A pattern that has passed every check that needs no sizes.
pub(super) struct Syntax {
    pub text: Box<str>,
    /// Where each name, and each number above 1, first stands. Those on the left come first.
    pub factors: Vec<Place>,
    /// The number of factors on the left. The others are new.
    pub old_factors: usize,
    pub left: Vec<Group>,
    pub right: Vec<Group>,
}

/// One axis of a side, as the product of its terms, or a bare `...`.
pub(super) struct Group {
    pub place: Place,
    pub terms: Vec<Term>,
    pub is_bare_ellipsis: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Term {
    /// An index into [`Syntax::factors`].
    Factor(usize),
    Ellipsis,
}

impl Syntax {
    pub fn name(&self, factor: usize) -> &str {
        &self.text[self.factors[factor].clone()]
    }

    pub fn is_number(&self, factor: usize) -> bool {
        self.name(factor).starts_with(|first: char| first.is_ascii_digit())
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        (0..self.factors.len()).find(|&factor| self.name(factor) == name && !self.is_number(factor))
    }

    /// An error that quotes the pattern on a line of its own, and underlines `place`.
    #[cold]
    pub fn error(
        &self,
        operation: &'static str,
        kind: ErrorKind,
        place: &Place,
        cause: &str,
    ) -> Error {
        let on_one_line = self.text.replace(char::is_control, " ");
        let indent = " ".repeat(self.text[..place.start].chars().count());
        let marks = "^".repeat(self.text[place.clone()].chars().count().max(1));
        Error::new(operation, kind, format!("{cause}\n    {on_one_line}\n    {indent}{marks}"))
    }
}
