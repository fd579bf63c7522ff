//! Number types, and converting between them.
//!
//! A conversion is a few simple loops in a row, which [`route`] picks from the [`rules`]. Each
//! rule is plain Rust on one item, which [`loops`] compiles once for each instruction set, so that
//! every back end gives the same bits.

mod astype;
mod care;
mod converter;
mod dtype;
mod flags;
mod loops;
mod map;
mod route;
mod rules;

pub use astype::{Astype, Factor};
pub use care::{Alarm, Care};
pub(crate) use converter::{CHUNK, Chunks, Converter};
pub use dtype::{ByteOrder, Dtype, Number, Numeric};
pub(crate) use loops::Factors;
