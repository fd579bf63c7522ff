//! Axis patterns such as `"h w c -> c h w"`, in the notation of einops.

mod apply;
mod inverse;
mod parse;
mod recipe;
mod sizes;
mod syntax;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::error::{Error, ErrorKind, Result, ensure};
pub use recipe::{Recipe, RecipeFactor};
use syntax::{Group, PerFactor, Place, Syntax, Term};

/// A rearrangement written by naming the axes before and after it, as in einops' `rearrange` and
/// `repeat`.
///
/// | Notation | Meaning |
/// |---|---|
/// | `h w c -> c h w` | Reorders axes |
/// | `(h p)` | Splits an axis on the left, and merges axes on the right. The last name is fastest |
/// | `...` | All the axes not named. On the right, `(...)` merges them |
/// | `1` or `()` | An axis of size 1 |
/// | A number, or a new name, on the right | Repeats the items along a new axis |
///
/// A group on the left may have one size that is worked out from the shape. Its other sizes, and
/// those of new names, come from [`with_size`](Self::with_size).
///
/// Parse a pattern once and apply it to any number of arrays. Clones share the parsed form.
///
/// ```
/// use restride::{Pattern, View};
///
/// let patches = Pattern::parse("h (w p) -> w (h p)")?.with_size("p", 2)?;
/// let image = View::new(b"abcdABCD", [2, 4])?;
/// assert_eq!(image.rearrange(&patches)?.to_array()?.as_slice(), b"abABcdCD");
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "an operation returns its result, and changes nothing in place"]
pub struct Pattern {
    syntax: Arc<Syntax>,
    /// The size of each factor, if it is a number or was given.
    sizes: PerFactor<Option<usize>>,
}

impl Pattern {
    /// The most bytes that the text of a pattern can have.
    pub const MAX_LEN: usize = 4096;

    /// Reads a pattern of at most [`MAX_LEN`](Self::MAX_LEN) bytes, with at most
    /// [`MAX_RANK`](crate::MAX_RANK) axes on each side.
    ///
    /// Every name on the left must be on the right too, since dropping one is a reduction.
    pub fn parse(text: &str) -> Result<Self> {
        let (len, limit) = (text.len(), Self::MAX_LEN);
        ensure!(len <= limit, "pattern", Pattern, "{len} bytes are more than the limit of {limit}");
        Self::of_any_length(text)
    }

    fn of_any_length(text: &str) -> Result<Self> {
        let (syntax, sizes) = parse::parse(text)?;
        Ok(Self { syntax: Arc::new(syntax), sizes })
    }

    /// The same pattern with the size of the axis `name` fixed, in place of any earlier size.
    ///
    /// A size that the shape would have settled is checked against it.
    pub fn with_size(&self, name: &str, size: usize) -> Result<Self> {
        let syntax = &*self.syntax;
        let Some(factor) = syntax.find(name) else {
            let cause = format!("a size is given for `{name}`, but no axis has that name");
            let whole = 0..syntax.text.len();
            return Err(syntax.error("pattern", ErrorKind::Pattern, &whole, &cause));
        };
        if size > isize::MAX as usize {
            let cause = format!("size {size} of `{name}` overflows the limit of {}", isize::MAX);
            let place = &syntax.factors[factor];
            return Err(syntax.error("pattern", ErrorKind::Overflow, place, &cause));
        }
        let mut sizes = PerFactor::from_slice(&self.sizes);
        sizes[factor] = Some(size);
        Ok(Self { syntax: Arc::clone(&self.syntax), sizes })
    }

    /// The names whose sizes are fixed, with those sizes, in the order of the text.
    pub fn sizes(&self) -> impl Iterator<Item = (&str, usize)> {
        let named = (0..self.sizes.len()).filter(|&factor| !self.syntax.is_number(factor));
        named.filter_map(|factor| Some((self.syntax.name(factor), self.sizes[factor]?)))
    }
}

/// Patterns are equal if their texts and their sizes are.
impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.sizes == other.sizes && self.syntax.text == other.syntax.text
    }
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

/// The text of the pattern, without its [`sizes`](Pattern::sizes).
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.syntax.text)
    }
}

impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes: Vec<_> = self.sizes().collect();
        f.debug_struct("Pattern").field("text", &self.syntax.text).field("sizes", &sizes).finish()
    }
}
