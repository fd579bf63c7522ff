//! The kinds of vector register, as the planner sees them.

use super::backend::Backend;

/// The bytes in a *lane*: the part of a vector that every instruction set can shuffle freely.
pub(crate) const LANE: usize = 16;

/// A kind of vector register. A back end has one or several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Register {
    Portable,
    Neon,
    Sse,
    Avx2,
    Avx512,
    /// Plain Rust that behaves as `Avx2` does, so that any CPU can test its plans.
    #[cfg(test)]
    Model32,
    /// The same for `Avx512`.
    #[cfg(test)]
    Model64,
}

/// What a kind of register can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Geometry {
    pub bytes: usize,
    /// A register is one or two *groups*. A byte shuffle picks within each group of this many bytes.
    pub group: usize,
    /// Whether a byte shuffle is one instruction.
    pub shuffles: bool,
    /// Whether a store can leave out any bytes.
    pub masks_stores: bool,
}

impl Geometry {
    /// The geometry of the vector instructions with registers of this many bytes.
    pub const fn of_width(bytes: usize) -> Self {
        let is_widest = bytes == 4 * LANE;
        let group = if is_widest { bytes } else { LANE };
        Self { bytes, group, shuffles: true, masks_stores: is_widest }
    }

    pub const fn groups(self) -> usize {
        self.bytes / self.group
    }
}

impl Register {
    pub const fn geometry(self) -> Geometry {
        match self {
            Self::Portable => Geometry { shuffles: false, ..Geometry::of_width(LANE) },
            Self::Neon | Self::Sse => Geometry::of_width(LANE),
            Self::Avx2 => Geometry::of_width(2 * LANE),
            Self::Avx512 => Geometry::of_width(4 * LANE),
            #[cfg(test)]
            Self::Model32 => Self::Avx2.geometry(),
            #[cfg(test)]
            Self::Model64 => Self::Avx512.geometry(),
        }
    }

    /// This register, and the narrower ones that a CPU with it has too.
    pub const fn and_narrower(self) -> &'static [Self] {
        match self {
            Self::Portable => &[Self::Portable],
            Self::Neon => &[Self::Neon],
            Self::Sse => &[Self::Sse],
            Self::Avx2 => &[Self::Avx2, Self::Sse],
            Self::Avx512 => &[Self::Avx512, Self::Avx2, Self::Sse],
            #[cfg(test)]
            Self::Model32 => &[Self::Model32, Self::Portable],
            #[cfg(test)]
            Self::Model64 => &[Self::Model64, Self::Model32, Self::Portable],
        }
    }

    /// Whether the shuffle mover is built for it. It is not for SSE, since a CPU that would use
    /// that does the same with AVX2.
    pub const fn runs_shuffles(self) -> bool {
        !matches!(self, Self::Portable | Self::Sse)
    }

    #[inline]
    pub const fn widest_of(backend: Backend) -> Self {
        match backend {
            Backend::Portable => Self::Portable,
            Backend::Avx2 => Self::Avx2,
            Backend::Avx512 => Self::Avx512,
            Backend::Neon => Self::Neon,
        }
    }
}
