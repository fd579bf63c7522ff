//! Rearranges and converts arrays in files of any size, in bounded memory: `.npy`, raw data, Zarr,
//! `.npz`, safetensors and its checkpoints, netCDF, HDF5, TIFF and NIfTI.
//!
//! ```
//! use restride_file::{Conversion, Operation, RawFormat, Inspection};
//!
//! # let folder = tempfile::tempdir()?;
//! # let (pixels, planes) = (folder.path().join("pixels.raw"), folder.path().join("planes.npy"));
//! std::fs::write(&pixels, b"rgbRGB")?;
//! Conversion::new(&pixels, &planes)
//!     .raw(RawFormat::new("uint8".parse()?, [1, -1, 3]))
//!     .then(Operation::Permute(vec![2, 0, 1]))
//!     .memory(64 << 20)
//!     .run()?;
//! assert_eq!(Inspection::new(&planes).describe()?.shape(), [3, 1, 2]);
//! assert!(std::fs::read(&planes)?.ends_with(b"rRgGbB"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Rearrange a file | [`Conversion`], with [`Operation`]s |
//! | Go by the names of dimensions, or the values of coordinates | [`Step`] |
//! | Read a file that has no header | [`RawFormat`] |
//! | Join files | [`Conversion::stack`], [`Conversion::concatenate`] |
//! | Split, fuse or read parts of arrays | [`open`], which gives a [`Dataset`] of [`Lazy`] arrays |
//! | Look at a file | [`Inspection`] |
//!
//! The path `-` is standard input or output.

mod boxes;
mod budget;
mod codec;
mod convention;
mod conversion;
mod dataset;
mod description;
mod error;
mod format;
mod format_name;
mod hint;
mod inspection;
#[doc(hidden)]
pub mod internal;
mod io;
mod item_type;
mod job;
mod json;
mod lazy;
mod literal;
mod parse;
mod plan;
mod progress;
mod run;
mod show;
mod step;
mod sys;
mod task;
#[cfg(test)]
mod tests;
mod text;

pub use codec::Compression;
pub use conversion::Conversion;
pub use description::Description;
pub use error::{Error, ErrorKind, Result};
pub use format::RawFormat;
pub use format_name::Format;
pub use hint::{Hint, Setting};
pub use inspection::{Inspection, open};
pub use item_type::ItemType;
pub use lazy::{Dataset, Lazy};
pub use progress::Progress;
pub use restride::Operation;
pub use step::{Axis, PerAxis, Selection, Step};
