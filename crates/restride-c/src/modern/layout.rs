//! Making and freeing layouts.

use std::borrow::Cow;
use std::ffi::c_void;
use std::mem::MaybeUninit;

use restride::{Layout, NestedLayout};

use super::arguments::{buffer, check_item_size, per_axis, required, store_handle};
use super::status::{Failure, Result, Status, guard};

/// The most axes that a layout can have.
pub const RESTRIDE_MAX_RANK: usize = 64;
const _: () = assert!(RESTRIDE_MAX_RANK == restride::MAX_RANK);

/// Where the items of an array lie: index ix is at position base + ix[0] * steps[0] + ..., counted
/// in items. It holds no data.
///
/// Tile, stretch, rebin, reshape and rearrange can make it nested: an axis is then several
/// (size, step) parts. A nested layout can be copied from, and takes those five, permute,
/// transpose, flip and slice. Whatever needs one step for each axis fails with
/// RESTRIDE_ERROR_NEEDS_COPY.
#[derive(Clone)]
pub enum LayoutHandle {
    Plain(Layout),
    /// No plain layout has its shape and positions.
    Nested(NestedLayout),
}

impl From<Layout> for LayoutHandle {
    fn from(layout: Layout) -> Self {
        Self::Plain(layout)
    }
}

impl From<NestedLayout> for LayoutHandle {
    fn from(layout: NestedLayout) -> Self {
        layout.to_layout().map_or(Self::Nested(layout), Self::Plain)
    }
}

impl LayoutHandle {
    pub(super) fn shape(&self) -> &[usize] {
        match self {
            Self::Plain(layout) => layout.shape(),
            Self::Nested(layout) => layout.shape(),
        }
    }

    /// A plain layout that visits the same positions in the same order.
    pub(super) fn parts(&self) -> &Layout {
        match self {
            Self::Plain(layout) => layout,
            Self::Nested(layout) => layout.parts(),
        }
    }

    pub(super) fn plain(&self) -> Result<&Layout> {
        match self {
            Self::Plain(layout) => Ok(layout),
            Self::Nested(layout) => Err(Failure(
                Status::RESTRIDE_ERROR_NEEDS_COPY,
                format!(
                    "shape {:?} has a tiled, stretched or merged axis, which has no single step",
                    layout.shape()
                ),
            )),
        }
    }

    /// The start of a buffer that holds the items, and this layout counted in bytes.
    pub(super) fn over(
        &self,
        name: &str,
        (start, bytes): (*const c_void, usize),
        item_size: usize,
    ) -> Result<(*mut u8, Layout)> {
        let layout = self.plain()?;
        check_item_size(item_size)?;
        // Once the layout fits in bytes, so does its length.
        let in_bytes = layout.in_bytes(item_size)?;
        Ok((buffer(name, start, bytes, layout.buffer_len() * item_size)?, in_bytes))
    }

    pub(super) fn nested(&self) -> Result<Cow<'_, NestedLayout>> {
        Ok(match self {
            Self::Plain(layout) => Cow::Owned(NestedLayout::new(layout)?),
            Self::Nested(layout) => Cow::Borrowed(layout),
        })
    }
}

/// A layout with these sizes and steps, whose item with all indices 0 is at position `base`. No
/// position may be negative.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_layout_new(
    rank: usize,
    shape: *const usize,
    steps: *const isize,
    base: usize,
    result: Option<&mut MaybeUninit<*mut LayoutHandle>>,
) -> Status {
    guard("restride_layout_new", || {
        store_handle(result, || {
            // SAFETY: the header asks for `rank` sizes and `rank` steps.
            let (shape, steps) =
                unsafe { (per_axis("shape", shape, rank)?, per_axis("steps", steps, rank)?) };
            Ok(Layout::new(shape, steps, base)?.into())
        })
    })
}

/// The dense layout whose last index varies fastest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_layout_c_order(
    rank: usize,
    shape: *const usize,
    result: Option<&mut MaybeUninit<*mut LayoutHandle>>,
) -> Status {
    guard("restride_layout_c_order", || {
        store_handle(result, || {
            // SAFETY: the header asks for `rank` values at `shape`.
            Ok(Layout::c_order(unsafe { per_axis("shape", shape, rank) }?)?.into())
        })
    })
}

/// The dense layout whose first index varies fastest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_layout_fortran_order(
    rank: usize,
    shape: *const usize,
    result: Option<&mut MaybeUninit<*mut LayoutHandle>>,
) -> Status {
    guard("restride_layout_fortran_order", || {
        store_handle(result, || {
            // SAFETY: the header asks for `rank` values at `shape`.
            Ok(Layout::fortran_order(unsafe { per_axis("shape", shape, rank) }?)?.into())
        })
    })
}

/// A copy of a layout, to be changed apart from it.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_clone(
    layout: Option<&LayoutHandle>,
    result: Option<&mut MaybeUninit<*mut LayoutHandle>>,
) -> Status {
    guard("restride_layout_clone", || store_handle(result, || required("layout", layout).cloned()))
}

/// Frees a layout. Plans and tables made from it stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_free(layout: Option<Box<LayoutHandle>>) {
    drop(layout);
}
