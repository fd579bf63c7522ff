//! Rearranges N-dimensional arrays at the speed of a plain memory copy.
//!
//! Transposing, flipping, cropping or tiling an array only rewrites its [`Layout`]. Data moves in
//! one operation, the copy from one layout to another, so a whole chain of changes costs one pass.
//!
//! ```
//! use restride::View;
//!
//! let pixels: [u8; 12] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12];
//! let image = View::new(&pixels, [2, 2, 3])?;
//! let planes = image.flip(2)?.permute([2, 0, 1])?.to_array()?; // BGR pixels to RGB planes
//! assert_eq!(planes.as_slice(), [3, 6, 9, 12, 2, 5, 8, 11, 1, 4, 7, 10]);
//! # Ok::<(), restride::Error>(())
//! ```
//!
//! # Where to look
//!
//! | To | Use |
//! |---|---|
//! | Read and write items of any type | [`View`], [`ViewMut`], [`Array`], [`zip`] |
//! | Tile, stretch or resample | [`View::tile`], [`View::stretch`], [`View::rebin`], which give a [`Lazy`] |
//! | Repeat by a count for each index | [`View::repeat`] |
//! | Rearrange axes by name | [`Pattern`] |
//! | Pad, roll, take, join or convert types, all in one pass | [`View::lazy`], which gives a [`Lazy`] |
//! | Plan such a chain once, with types chosen at run time | [`Chain`], [`Operation`], [`Chain::plan`] |
//! | Reorder axes without a second buffer | [`transpose_in_place`] |
//! | Move the items once | [`View::to_array`], [`copy`] |
//! | Move them many times | [`Plan`] |
//! | Move them without allocating, or to and from a buffer for each channel | [`Workspace`], [`Plan::to_channels`], [`Chain::plan_channels`] |
//! | Choose threads or an instruction set | [`Options`] |
//! | Work out positions without any data | [`Layout`], [`NestedLayout`], [`enumerate`] |
//! | Let C index an array as `a[i][j][k]` | [`PointerTable`] |
//! | Work with ndarray's arrays | `NdarrayExt` and `TryFrom`, with the Cargo feature `ndarray` |
//!
//! # What holds everywhere
//!
//! - **A call is always a view or always a copy.** Where a result cannot be a view, the error is
//!   [`ErrorKind::NeedsCopy`].
//! - **Bad input is an [`Error`]** that names the operation and the numbers, also where a size
//!   overflows or a result is too big to allocate. Indexing with `[]` panics, as for a slice.
//! - **Safe code stays in bounds**, and never has two ways to write one item. A copy leaves the gaps
//!   between the destination's items alone.
//! - **Steps count items**, unless a name says bytes. The last axis is fastest, unless an [`Order`]
//!   says otherwise.
//! - **A default build is the fast one.** The instruction set is chosen at run time, and large
//!   copies use every core that [`Options::threads`] allows.
//! - **Copies take [`NoUninit`] items**: numbers, arrays of them, and your own types without
//!   padding. [`View::map`] takes any other type.

mod allocate;
mod array;
mod chain;
mod cores;
mod error;
mod in_place;
#[doc(hidden)]
pub mod internal;
mod item;
mod kernel;
mod layout;
#[cfg(feature = "ndarray")]
mod ndarray;
mod nested;
mod pattern;
mod plan;
mod recent;
mod run;
mod table;
mod trace;

#[cfg(feature = "ndarray")]
pub use self::ndarray::NdarrayExt;
pub use array::{
    Array, AsSource, Iter, IterMut, Lazy, View, ViewMut, Zippable, copy, copy_with, zip, zip3,
};
pub use bytemuck::NoUninit;
pub use chain::{Chain, IndexList, Operation, PadMode};
pub use error::{Error, ErrorKind, Result};
pub use in_place::{transpose_in_place, transpose_in_place_with};
pub use item::{Astype, ByteOrder, Dtype, Factor, Number, Numeric};
pub use kernel::Backend;
pub use layout::{
    Cursor, Direction, Layout, MAX_RANK, Order, Positions, RawLayout, Slice, enumerate,
};
pub use nested::{NestedLayout, SourceLayout};
pub use pattern::Pattern;
pub use plan::{Kernel, Options};
pub use run::{Part, Plan, Workspace};
pub use table::{PointerTable, TableBuilder};
