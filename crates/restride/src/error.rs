//! The one error type of the crate.

use std::fmt;

/// The result of an operation that checks its input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of fault an [`Error`] reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An axis that the array does not have.
    Axis,
    /// An index or a range outside its axis.
    Index,
    /// An argument that the operation never takes, such as a stride of 0.
    Argument,
    /// Shapes, or a shape and an argument, that do not fit together.
    Shape,
    /// More than [`MAX_RANK`](crate::MAX_RANK) axes.
    Rank,
    /// A size, count or position above `isize::MAX`.
    Overflow,
    /// A position outside the buffer.
    OutOfBounds,
    /// A layout to be written to that reaches some byte twice.
    Overlap,
    /// A question about overlap that takes more than the stated limit of work.
    WorkLimit,
    /// The result is no layout over the same items. Copy first, then repeat the operation.
    NeedsCopy,
    /// A [`Pattern`](crate::Pattern) that is malformed, or does not fit its sizes or the shape.
    Pattern,
    /// Memory could not be allocated.
    Allocation,
    /// A back end that this CPU lacks.
    Unsupported,
    /// Types of items that cannot be converted or joined.
    Type,
}

/// A refused operation. Its text names the operation and the numbers at fault.
///
/// ```
/// use restride::{ErrorKind, Layout};
///
/// let error = Layout::c_order([2, 3])?.flip(2).unwrap_err();
/// assert_eq!((error.kind(), error.axis()), (ErrorKind::Axis, Some(2)));
/// assert_eq!(error.to_string(), "flip: axis 2 is out of range for rank 2");
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Fault>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Fault {
    operation: &'static str,
    kind: ErrorKind,
    axis: Option<usize>,
    cause: String,
}

impl Error {
    #[cold]
    pub(crate) fn new(operation: &'static str, kind: ErrorKind, cause: String) -> Self {
        Self(Box::new(Fault { operation, kind, axis: None, cause }))
    }

    pub(crate) fn on_axis(mut self, axis: usize) -> Self {
        self.0.axis = Some(axis);
        self
    }

    /// Blames the operation that the user called, not the one it is built from.
    pub(crate) fn during(mut self, operation: &'static str) -> Self {
        self.0.operation = operation;
        self
    }

    /// The name of the operation that failed.
    pub fn operation(&self) -> &str {
        self.0.operation
    }

    /// The kind of fault.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The axis at fault, where there is one.
    pub fn axis(&self) -> Option<usize> {
        self.0.axis
    }

    /// The error's text without the operation's name.
    pub fn message(&self) -> &str {
        &self.0.cause
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0.operation, self.0.cause)
    }
}

impl std::error::Error for Error {}

/// Builds an [`Error`] from an operation, a kind, an optional axis and a formatted cause.
macro_rules! fault {
    ($operation:expr, $kind:ident on $axis:expr, $($cause:tt)+) => {
        $crate::error::fault!($operation, $kind, $($cause)+).on_axis($axis)
    };
    ($operation:expr, $kind:ident, $($cause:tt)+) => {
        $crate::Error::new($operation, $crate::ErrorKind::$kind, format!($($cause)+))
    };
}

/// Returns a [`fault!`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($fault:tt)+) => {
        if !$condition {
            return Err($crate::error::fault!($($fault)+));
        }
    };
}

pub(crate) use {ensure, fault};
