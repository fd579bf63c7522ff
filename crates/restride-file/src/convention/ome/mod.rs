//! OME-Zarr 0.4 and 0.5, the convention of microscopy.
//!
//! An *image* is a group whose arrays are its *levels*: one picture at several resolutions, from the
//! finest. Its attributes name the axes, and give each level a grid. A *label* is an image of
//! integers inside another. A plate only groups images.

mod image;
mod new;
mod read;
mod write;

pub(crate) use image::describes_images;
pub(super) use new::make_image;
pub(crate) use read::Placing;
pub(super) use read::read;
pub(crate) use write::Pyramid;
pub(super) use write::write;
