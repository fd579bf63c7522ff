//! The steps of a conversion.

use restride::{NestedLayout, Pattern, Slice, resolve_axis, resolve_shape};

use crate::error::{Error, Result};

/// One change to an array. Negative axes count from the last.
///
/// ```
/// use restride_file::{Conversion, Operation};
///
/// let quarter_turn = Conversion::new("image.npy", "turned.npy")
///     .then(Operation::Flip(1))
///     .then(Operation::Pattern("h w c -> w h c".parse()?));
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Operation {
    /// A subscript, by Python's rules.
    Slice(Vec<Slice>),
    /// Axis `k` of the result is the axis named in place `k`.
    Permute(Vec<isize>),
    /// Reverses one axis.
    Flip(isize),
    /// The same items in C order under another shape, in which one size may be -1.
    Reshape(Vec<isize>),
    /// Repeats the whole array along each axis, as NumPy's `tile`.
    Tile(Vec<usize>),
    /// Repeats each item, by a factor for each axis.
    Stretch(Vec<usize>),
    /// Repeats each item, by one factor along every axis.
    StretchAll(usize),
    /// Resizes to a shape by nearest sample, by whole factors.
    Rebin(Vec<usize>),
    /// Splits, reorders, merges and repeats axes by name.
    Pattern(Pattern),
}

impl Operation {
    pub(crate) fn apply(&self, layout: &NestedLayout) -> Result<NestedLayout> {
        let axis = |operation: &str, axis: isize| {
            resolve_axis(axis, layout.rank()).map_err(|error| Error::during(operation, error))
        };
        Ok(match self {
            Self::Slice(slices) => layout.slice(slices),
            Self::Permute(axes) => {
                let axes: Result<Vec<_>> = axes.iter().map(|&each| axis("permute", each)).collect();
                layout.permute(axes?)
            }
            Self::Flip(flipped) => layout.flip(axis("flip", *flipped)?),
            Self::Reshape(shape) => layout.reshape(resolve_shape(shape, layout.item_count())?),
            Self::Tile(counts) => layout.tile(counts),
            Self::Stretch(factors) => layout.stretch(factors),
            Self::StretchAll(factor) => layout.stretch(vec![*factor; layout.rank()]),
            Self::Rebin(shape) => layout.rebin(shape),
            Self::Pattern(pattern) => {
                Ok(layout.rearrange(pattern).map_err(|error| Error::during("pattern", error))?)
            }
        }?)
    }
}
