//! NIfTI 1 and 2: a header, any extensions, and the items in Fortran order.
//!
//! What the header says beside the shape and the type is given, and taken, as two attributes:
//! `affine`, the matrix from indices to millimetres or the like, and `nifti` with all the rest.

mod affine;
mod fields;
mod read;
mod write;

pub(super) use read::{HEADER_BYTES, may_start, open};
pub(crate) use write::header;
