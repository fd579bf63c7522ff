//! The size and the parts of an item, from the text of its type.

use std::collections::HashSet;
use std::ops::Range;

use super::scalar::Scalar;
use crate::error::{Result, ensure, fault};
use crate::literal::Literal;
use crate::text::quote;

/// The deepest that records may be nested in records.
const MAX_DEPTH: usize = 64;

#[derive(Debug)]
pub(crate) struct Structure {
    pub(crate) size: usize,
    pub(crate) form: Form,
    /// As a field of a record, with its escapes as they are.
    pub(crate) name: String,
}

#[derive(Debug)]
pub(crate) enum Form {
    Scalar(Scalar),
    /// Unnamed bytes between the fields of a record.
    Padding,
    Record(Vec<Structure>),
    Array(Box<Structure>, Vec<usize>),
}

/// How much of a record to remember. The fields of a huge one would outweigh its text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keep {
    Size,
    Fields,
}

impl Structure {
    /// Reads a code in quotes, a list of fields, or a type and a shape in parentheses.
    pub(crate) fn parse(literal: &mut Literal<'_>, keep: Keep, depth: usize) -> Result<Self> {
        const MAX: usize = MAX_DEPTH;
        ensure!(depth <= MAX, Limit, "the item type is nested deeper than the limit of {MAX}");
        if literal.take("[") {
            let (mut size, mut fields, mut names) = (0_usize, Vec::new(), HashSet::new());
            literal.entries("]", |literal| {
                let field = Self::parse_field(literal, &mut names, keep, depth + 1)?;
                size = size.saturating_add(field.size);
                fields.extend((keep == Keep::Fields).then_some(field));
                Ok(())
            })?;
            Self::new(size, Form::Record(fields))
        } else if literal.take("(") {
            Self::parse(literal, keep, depth + 1)?.with_shape_and_end(literal)
        } else {
            Self::parse_codes(literal.string()?, keep)
        }
    }

    /// One code, or NumPy's short form of a record: `i4,i4` or `3u1,(2,2)f8`.
    pub(super) fn parse_codes(text: &str, keep: Keep) -> Result<Self> {
        let mut depth = 0_isize;
        let is_separator = |letter: char| {
            depth += isize::from(letter == '(') - isize::from(letter == ')');
            letter == ',' && depth == 0
        };
        let (mut size, mut fields) = (0_usize, Vec::new());
        for (number, code) in text.split_terminator(is_separator).enumerate() {
            let field = Self::parse_code(code.trim())?;
            if code.len() == text.len() {
                return Ok(field);
            }
            size = size.saturating_add(field.size);
            let named = || Self { name: format!("f{number}"), ..field };
            fields.extend((keep == Keep::Fields).then(named));
        }
        if text.is_empty() { Self::parse_code(text) } else { Self::new(size, Form::Record(fields)) }
    }

    fn parse_code(text: &str) -> Result<Self> {
        let unordered = text.trim_start_matches(['<', '>', '=', '|']);
        let mut rest = Literal::new(unordered);
        let shape = match unordered.starts_with(|first: char| first.is_ascii_digit()) {
            true => Some(vec![rest.size()?]),
            false => unordered.starts_with('(').then(|| rest.shape()).transpose()?,
        };
        let scalar = Scalar::parse(&[&text[..text.len() - unordered.len()], rest.rest()].concat())?;
        let item = Self::new(scalar.size, Form::Scalar(scalar))?;
        if let Some(shape) = shape { item.with_shape(shape) } else { Ok(item) }
    }

    pub(super) fn new(size: usize, form: Form) -> Result<Self> {
        let overflow = || fault!(Limit, "an item's size overflows the limit of {}", isize::MAX);
        isize::try_from(size)
            .map(|_| Self { size, form, name: String::new() })
            .map_err(|_| overflow())
    }

    /// `(name, type)` or `(name, type, shape)`, where the name may be `(title, name)`.
    fn parse_field<'a>(
        literal: &mut Literal<'a>,
        names: &mut HashSet<&'a str>,
        keep: Keep,
        depth: usize,
    ) -> Result<Self> {
        literal.expect("(")?;
        let has_title = literal.take("(");
        let mut title = None;
        if has_title {
            title = literal.string().ok();
            if title.is_none() {
                literal.pass_value()?;
            }
            literal.expect(",")?;
        }
        let name = literal.string()?;
        if has_title {
            literal.take(",");
            literal.expect(")")?;
        }
        literal.expect(",")?;
        let mut field = Self::parse(literal, keep, depth)?;
        let is_bytes = matches!(field.form, Form::Scalar(Scalar { kind: 'V', .. }));
        if name.is_empty() && is_bytes && !has_title && field.size > 0 {
            field.form = Form::Padding;
        } else if !name.is_empty() || !is_bytes {
            for name in title.into_iter().chain([name]) {
                ensure!(names.insert(name), ItemType, "two fields are named {}", quote(name));
            }
        }
        Ok(Self { name: name.to_owned(), ..field.with_shape_and_end(literal)? })
    }

    /// Reads the rest of a tuple that may go on with a shape.
    fn with_shape_and_end(self, literal: &mut Literal<'_>) -> Result<Self> {
        if !literal.take(",") || literal.rest().starts_with(')') {
            return literal.expect(")").map(|()| self);
        }
        let shape = match literal.rest().starts_with('(') {
            true => literal.shape()?,
            false => vec![literal.size()?],
        };
        literal.take(",");
        literal.expect(")")?;
        self.with_shape(shape)
    }

    fn with_shape(self, shape: Vec<usize>) -> Result<Self> {
        ensure!(
            self.size > 0 || !matches!(self.form, Form::Scalar(_)),
            ItemType,
            "a type of no bytes cannot have a shape, which NumPy would take for its size or refuse"
        );
        let size = shape.iter().fold(self.size, |size, &count| size.saturating_mul(count));
        Self::new(size, Form::Array(Box::new(self), shape))
    }

    /// Adds the words whose byte order differs in `other` to `words`, for an item at byte `start`.
    /// Returns `None` if the two differ in anything else.
    pub(super) fn swaps(
        &self,
        other: &Self,
        start: usize,
        words: &mut Vec<Range<usize>>,
    ) -> Option<()> {
        (self.size == other.size && self.name == other.name).then_some(())?;
        match (&self.form, &other.form) {
            (Form::Scalar(ours), Form::Scalar(theirs)) => {
                let word = ours.word_size();
                if word > 1 && ours.big_endian != theirs.big_endian {
                    words.extend((start..start + self.size).step_by(word).map(|at| at..at + word));
                }
                (Scalar { big_endian: theirs.big_endian, ..*ours } == *theirs).then_some(())
            }
            (Form::Padding, Form::Padding) => Some(()),
            (Form::Record(ours), Form::Record(theirs)) if ours.len() == theirs.len() => {
                let swap = |at, (ours, theirs): (&Self, _)| {
                    ours.swaps(theirs, at, words).map(|()| at + ours.size)
                };
                ours.iter().zip(theirs).try_fold(start, swap).map(drop)
            }
            (Form::Array(ours, shape), Form::Array(theirs, same)) if shape == same => {
                let mut starts = (start..start + self.size).step_by(ours.size.max(1));
                starts.try_for_each(|at| ours.swaps(theirs, at, words))
            }
            _ => None,
        }
    }
}
