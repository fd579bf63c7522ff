//! Rearranges the axes of `.npy` and raw files of any size, in bounded memory.
//!
//! ```
//! use restride_file::{Conversion, Operation, RawFormat, describe};
//!
//! # let folder = tempfile::tempdir()?;
//! # let (pixels, planes) = (folder.path().join("pixels.raw"), folder.path().join("planes.npy"));
//! std::fs::write(&pixels, b"rgbRGB")?;
//! Conversion::new(&pixels, &planes)
//!     .raw(RawFormat::new("uint8".parse()?, [1, -1, 3]))
//!     .then(Operation::Permute(vec![2, 0, 1]))
//!     .memory(64 << 20)
//!     .run()?;
//! assert_eq!(describe(&planes, None)?.shape(), [3, 1, 2]);
//! assert!(std::fs::read(&planes)?.ends_with(b"rRgGbB"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Rearrange a file | [`Conversion`], with [`Operation`]s |
//! | Read a file that has no header | [`RawFormat`] |
//! | Look at a file | [`describe`], [`show`] |
//! | Read arguments as people type them | [`parse`] |
//!
//! The path `-` is standard input or output. The crate needs a Unix system.

mod conversion;
mod description;
mod error;
mod input;
mod io;
mod item_type;
mod literal;
mod npy;
mod operation;
pub mod parse;
mod plan;
mod progress;
mod show;
mod stages;
#[cfg(test)]
mod tests;
mod text;

pub use conversion::Conversion;
pub use description::{Description, Format, RawFormat};
pub use error::{Error, ErrorKind, Result};
pub use input::describe;
pub use item_type::ItemType;
pub use operation::Operation;
pub use progress::Progress;
pub use show::show;
