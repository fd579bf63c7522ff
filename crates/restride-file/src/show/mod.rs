//! The values in a file, as text or as a picture.

mod lists;
mod picture;
mod time;
mod value;

pub(crate) use lists::text;
pub(crate) use picture::picture;
