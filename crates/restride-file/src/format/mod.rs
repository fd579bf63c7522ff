//! One module for each format. Each turns a file into [`Array`]s, or lays out a file for them.

mod array;
mod attributes;
pub(crate) mod checkpoint;
mod chunked;
pub(crate) mod collection;
pub(crate) mod deflate;
pub(crate) mod foreign;
mod gzip;
mod hdf5;
mod held;
mod listing;
mod netcdf;
pub(crate) mod nifti;
pub(crate) mod npy;
pub(crate) mod npz;
mod open;
mod packed;
mod pipe;
mod raw;
mod room;
pub(crate) mod safetensors;
#[cfg(test)]
mod samples;
mod tiff;
pub(crate) mod zarr;
mod zip;

pub(crate) use array::{
    Array, Container, Contents, Coordinate, Data, NO_NAME, Notes, Outline, Spool,
};
pub(crate) use attributes::CHANNEL_COLOURS;
pub(crate) use listing::Wanted;
pub(crate) use netcdf::default_fill;
pub(crate) use open::{Opened, Opener, holds_datasets};
pub(crate) use pipe::locked;
pub use raw::RawFormat;
