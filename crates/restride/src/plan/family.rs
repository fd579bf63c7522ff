//! The families of kernels, as a plan reports them.

use std::fmt;

use crate::kernel::Method;

/// Units at least this long are runs, and shorter ones are gathered.
pub(super) const RUN_BYTES: usize = 32;

/// A family of kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kernel {
    /// Long stretches that are contiguous on both sides.
    Runs,
    /// A few bytes, repeated many times.
    Fill,
    /// Short inner axes, rearranged within vectors.
    Shuffle,
    /// Two sides that are contiguous along different axes.
    Transpose,
    /// Item by item.
    Gather,
    /// Several kernels in turn, which the printed plan names.
    Several,
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Runs => "runs",
            Self::Fill => "fill",
            Self::Shuffle => "shuffle",
            Self::Transpose => "transpose",
            Self::Gather => "gather",
            Self::Several => "several",
        })
    }
}

impl Kernel {
    /// The family of a copy that moves units of this many bytes one by one.
    pub(crate) fn of_units(unit: usize) -> Self {
        if unit >= RUN_BYTES { Self::Runs } else { Self::Gather }
    }

    pub(crate) fn of(method: &Method) -> Self {
        match method {
            Method::Units(units) => Self::of_units(units.unit),
            Method::Fill(_) => Self::Fill,
            Method::Shuffle(_) => Self::Shuffle,
            Method::Transpose(_) => Self::Transpose,
        }
    }
}
