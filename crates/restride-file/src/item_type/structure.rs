//! The size and the parts of an item, from the text of its type.

use super::{ItemType, Scalar};
use crate::error::{Result, ensure, fault};
use crate::literal::Literal;

#[derive(Debug)]
pub(crate) struct Structure {
    pub(crate) size: usize,
    pub(crate) form: Form,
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
        const MAX: usize = ItemType::MAX_DEPTH;
        ensure!(depth <= MAX, Limit, "the item type is nested deeper than the limit of {MAX}");
        if literal.take("[") {
            let (mut size, mut fields) = (0_usize, Vec::new());
            literal.entries("]", |literal| {
                let field = Self::parse_field(literal, keep, depth + 1)?;
                size = size.saturating_add(field.size);
                fields.extend((keep == Keep::Fields).then_some(field));
                Ok(())
            })?;
            Self::new(size, Form::Record(fields))
        } else if literal.take("(") {
            Self::parse(literal, keep, depth + 1)?.with_shape_and_end(literal)
        } else {
            let scalar = Scalar::parse(literal.string()?)?;
            Self::new(scalar.size, Form::Scalar(scalar))
        }
    }

    pub(super) fn new(size: usize, form: Form) -> Result<Self> {
        let overflow = || fault!(Limit, "an item's size overflows the limit of {}", isize::MAX);
        isize::try_from(size).map(|_| Self { size, form }).map_err(|_| overflow())
    }

    /// `(name, type)` or `(name, type, shape)`, where the name may be `(title, name)`.
    fn parse_field(literal: &mut Literal<'_>, keep: Keep, depth: usize) -> Result<Self> {
        literal.expect("(")?;
        let mut is_unnamed = false;
        if literal.take("(") {
            literal.entries(")", |literal| literal.string().map(drop))?;
        } else {
            is_unnamed = literal.string()?.is_empty();
        }
        literal.expect(",")?;
        let mut field = Self::parse(literal, keep, depth)?;
        if is_unnamed && matches!(field.form, Form::Scalar(Scalar { kind: 'V', .. })) {
            field.form = Form::Padding;
        }
        field.with_shape_and_end(literal)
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
        let size = shape.iter().fold(self.size, |size, &count| size.saturating_mul(count));
        Self::new(size, Form::Array(Box::new(self), shape))
    }
}
