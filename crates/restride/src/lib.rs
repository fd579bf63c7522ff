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
//! | To | Use |
//! |---|---|
//! | Describe where items lie | [`Layout`], and [`NestedLayout`] once tiled or stretched |
//! | Read and write items | [`View`], [`ViewMut`], [`Array`], [`Source`] |
//! | Rearrange axes by name | [`Pattern`] |
//! | Move them once | [`copy`], [`View::to_array`] |
//! | Move them many times | [`Plan`] |
//! | Work with ndarray's arrays | `NdarrayExt`, with the feature `ndarray` |

mod allocate;
mod error;
mod kernel;
mod layout;
#[cfg(feature = "ndarray")]
mod ndarray;
mod nested;
mod pattern;
mod plan;
mod repeat;
mod table;
mod view;

#[cfg(feature = "ndarray")]
pub use self::ndarray::NdarrayExt;
pub use bytemuck::NoUninit;
pub use error::{Error, ErrorKind, Result};
pub use kernel::Backend;
pub use layout::{
    Cursor, Direction, Layout, MAX_RANK, Order, Positions, RawLayout, Slice, enumerate,
    resolve_axis, resolve_shape,
};
pub use nested::{NestedLayout, SourceLayout};
pub use pattern::Pattern;
pub use plan::{Kernel, Options, Part, Plan};
pub use view::{
    Array, AsSource, Iter, IterMut, Source, View, ViewMut, Zippable, copy, copy_with, zip, zip3,
};
pub use {repeat::*, table::*};
